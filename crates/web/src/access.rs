//! Who may make a request. Every request passes [`guard`], and a handler gets a device only from
//! one of the extractors here.

use std::net::IpAddr;
use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::extract::{FromRequest, FromRequestParts, Request, State};
use axum::http::request::Parts;
use axum::http::uri::{Authority, Uri};
use axum::http::{HeaderMap, HeaderName, HeaderValue, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use aye_core::{Device, DeviceId, DeviceKind};
use aye_hub::AGENT_REFUSAL;
use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter};
use serde::de::DeserializeOwned;

use crate::robot::confirm;
use crate::server::Peer;
use crate::{Error, Web};

const MAX_BODY: usize = 128 * 1024;
const BODY_WITHIN: Duration = Duration::from_secs(10);
const KNOWN_ADDRESSES: usize = 4096;

const SECURITY_HEADERS: [(&str, &str); 7] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
         base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    ),
    ("x-frame-options", "DENY"),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "no-referrer"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("cache-control", "no-store"),
];

/// Strangers are counted apart from devices, so that no flood can lock a device out.
pub(crate) struct Limits {
    strangers: DefaultKeyedRateLimiter<IpAddr>,
    devices: DefaultKeyedRateLimiter<DeviceId>,
}

impl Default for Limits {
    fn default() -> Limits {
        let quota = |each_second, burst| {
            let number = |number| NonZeroU32::new(number).expect("the limits are not zero");
            Quota::per_second(number(each_second)).allow_burst(number(burst))
        };
        Limits {
            strangers: RateLimiter::keyed(quota(20, 200)),
            devices: RateLimiter::keyed(quota(2000, 5000)),
        }
    }
}

/// A paired device.
#[derive(Clone)]
pub(crate) struct Paired(pub Arc<Device>);

/// A paired device that may answer: one that no session's descendant is driving.
pub(crate) struct Person(pub Arc<Device>);

/// A person's browser. A script's token cannot pair or revoke others.
pub(crate) struct Owner;

/// A paired device, or a program on this machine that has no token. Never a web page without one.
pub(crate) struct Program;

/// A JSON body. It needs no content type, since no credential is ever sent implicitly.
pub(crate) struct Sent<T>(pub T);

pub(crate) async fn guard(State(web): State<Web>, mut request: Request, next: Next) -> Response {
    let is_confirm = request.uri().path() == confirm::PATH;
    let mut response = match admit(&web, &mut request) {
        Ok(()) => next.run(request).await,
        Err(refusal) => refusal.into_response(),
    };
    if is_confirm {
        response = confirm::failing_closed(response);
    }
    for (name, value) in SECURITY_HEADERS {
        response
            .headers_mut()
            .insert(HeaderName::from_static(name), HeaderValue::from_static(value));
    }
    response
}

fn admit(web: &Web, request: &mut Request) -> Result<(), Error> {
    let peer = Peer::of(request.extensions());
    let headers = request.headers();
    let public = web.0.config.public_url.as_ref().and_then(|url| url.parse::<Uri>().ok());
    // A name that someone else controls can be pointed at this machine.
    let host = text(headers, header::HOST).unwrap_or_default();
    if !host.parse().is_ok_and(|host| is_own_name(&host, &peer, public.as_ref())) {
        return Err(Error::Forbidden(
            "that is not this server's name; behind a proxy, set web.public_url",
        ));
    }
    if let Some(origin) = headers.get(header::ORIGIN) {
        let origin =
            origin.to_str().ok().and_then(|origin| origin.parse::<Uri>().ok()).unwrap_or_default();
        let own = origin.scheme_str() == Some(peer.scheme())
            && origin.authority().is_some_and(|it| it == host);
        let proxied = public.is_some_and(|it| {
            it.scheme() == origin.scheme() && it.authority() == origin.authority()
        });
        if !own && !proxied {
            return Err(Error::Forbidden("other sites' pages may not call this server"));
        }
    }
    let limits = &web.0.limits;
    let device = bearer(headers).and_then(|token| {
        let kinds = [DeviceKind::Web, DeviceKind::Phone, DeviceKind::Api];
        kinds.into_iter().find_map(|kind| web.0.hub.authenticate(kind, token))
    });
    let within_rate = match &device {
        Some(device) => limits.devices.check_key(&device.id).is_ok(),
        None => limits.strangers.check_key(&peer.client.ip()).is_ok(),
    };
    if limits.strangers.len() > KNOWN_ADDRESSES {
        limits.strangers.retain_recent();
    }
    if let Some(device) = device {
        request.extensions_mut().insert(Paired(device));
    }
    if within_rate { Ok(()) } else { Err(Error::TooMany("too many requests; slow down")) }
}

/// Any port will do, since a tunnel may change it.
fn is_own_name(host: &Authority, peer: &Peer, public: Option<&Uri>) -> bool {
    let name = host.host();
    match name.trim_matches(['[', ']']).parse::<IpAddr>() {
        _ if public.and_then(Uri::host).is_some_and(|own| own.eq_ignore_ascii_case(name)) => true,
        Ok(address) => address.is_loopback() || address == peer.server.ip(),
        Err(_) if name.eq_ignore_ascii_case("localhost") => true,
        // Anyone on the LAN can claim a .local name, so only a certificate makes it safe.
        Err(_) => peer.encrypted && name.eq_ignore_ascii_case(&crate::certificate::local_name()),
    }
}

fn text(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    headers.get(name)?.to_str().ok()
}

fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = text(headers, header::AUTHORIZATION)?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(token.trim())
}

pub(crate) async fn refuse_agents(web: &Web, peer: &Peer) -> Result<(), Error> {
    let check = || web.0.hub.is_agents_connection(peer.client, peer.server);
    if *peer.is_agent.get_or_init(check).await {
        Err(Error::Forbidden(AGENT_REFUSAL))
    } else {
        Ok(())
    }
}

impl FromRequestParts<Web> for Paired {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &Web) -> Result<Paired, Error> {
        let refusal = Error::NotSignedIn(
            "this needs a token from `aye pair api`, as `Authorization: Bearer TOKEN`",
        );
        parts.extensions.get().cloned().ok_or(refusal)
    }
}

impl FromRequestParts<Web> for Person {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, web: &Web) -> Result<Person, Error> {
        let Paired(device) = Paired::from_request_parts(parts, web).await?;
        refuse_agents(web, &Peer::of(&parts.extensions)).await?;
        Ok(Person(device))
    }
}

impl FromRequestParts<Web> for Owner {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, web: &Web) -> Result<Owner, Error> {
        match Person::from_request_parts(parts, web).await?.0.kind {
            DeviceKind::Web | DeviceKind::Phone => Ok(Owner),
            _ => Err(Error::Forbidden("an API token cannot manage devices")),
        }
    }
}

impl FromRequestParts<Web> for Program {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, web: &Web) -> Result<Program, Error> {
        // A browser sends one of the first two, and a proxy, whose clients are anywhere, the others.
        const RELAYED: [&str; 5] =
            ["origin", "sec-fetch-site", "forwarded", "x-forwarded-for", "x-real-ip"];
        let peer = Peer::of(&parts.extensions);
        let host = text(&parts.headers, header::HOST).and_then(|host| host.parse().ok());
        let is_local = peer.server.ip().is_loopback()
            && host.is_some_and(|host| is_own_name(&host, &peer, None))
            && !RELAYED.iter().any(|name| parts.headers.contains_key(*name));
        if is_local && web.0.robots.preferences().open_routes {
            return Ok(Program);
        }
        Paired::from_request_parts(parts, web).await.map(|_| Program)
    }
}

pub(crate) async fn body(request: Request<Body>) -> Result<Bytes, Error> {
    let body = axum::body::to_bytes(request.into_body(), MAX_BODY);
    let body = tokio::time::timeout(BODY_WITHIN, body).await;
    body.map_err(|_| Error::Invalid("the body did not arrive in time".to_owned()))?
        .map_err(|_| Error::TooLarge(MAX_BODY))
}

impl<T: DeserializeOwned> FromRequest<Web> for Sent<T> {
    type Rejection = Error;

    async fn from_request(request: Request<Body>, _: &Web) -> Result<Sent<T>, Error> {
        serde_json::from_slice(&body(request).await?)
            .map(Sent)
            .map_err(|error| Error::Invalid(format!("the body is not as expected: {error}")))
    }
}

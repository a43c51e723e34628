//! Accepts connections, with or without TLS, and caps them.

use std::collections::HashMap;
use std::net::{IpAddr, SocketAddr};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::Router;
use axum::http::Extensions;
use aye_devices::listeners::ACCEPT_PAUSE;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio::sync::OnceCell;
use tokio_rustls::TlsAcceptor;

const MAX_CONNECTIONS: usize = 512;
/// Loopback is exempt: every device behind a proxy arrives from there.
const MAX_FROM_ONE_ADDRESS: usize = 32;
/// For the handshake, and for each request's head. An idle connection is closed after this too.
const HEAD_WITHIN: Duration = Duration::from_secs(20);
const MAX_HEAD: usize = 32 * 1024;

/// The connection that a request came on.
pub(crate) struct Peer {
    pub client: SocketAddr,
    pub server: SocketAddr,
    pub encrypted: bool,
    pub is_agent: OnceCell<bool>,
}

impl Peer {
    pub fn of(extensions: &Extensions) -> Arc<Peer> {
        extensions.get::<Arc<Peer>>().expect("every request comes through `serve`").clone()
    }

    pub fn scheme(&self) -> &'static str {
        if self.encrypted { "https" } else { "http" }
    }
}

type Counts = Arc<Mutex<HashMap<IpAddr, usize>>>;

/// One connection's place in the counts.
struct Place(Counts, IpAddr);

impl Place {
    fn take(counts: &Counts, address: IpAddr) -> Option<Place> {
        let mut taken = aye_core::lock(counts);
        let crowded = !address.is_loopback()
            && taken.get(&address).is_some_and(|own| *own >= MAX_FROM_ONE_ADDRESS);
        if crowded || taken.values().sum::<usize>() >= MAX_CONNECTIONS {
            return None;
        }
        *taken.entry(address).or_default() += 1;
        Some(Place(counts.clone(), address))
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        let mut taken = aye_core::lock(&self.0);
        taken.entry(self.1).and_modify(|own| *own -= 1);
        taken.retain(|_, own| *own > 0);
    }
}

pub(crate) async fn accept(listener: TcpListener, router: Router, tls: Option<TlsAcceptor>) {
    let counts = Counts::default();
    loop {
        let Ok((stream, client)) = listener.accept().await else {
            tokio::time::sleep(ACCEPT_PAUSE).await;
            continue;
        };
        let (Some(place), Ok(server)) = (Place::take(&counts, client.ip()), stream.local_addr())
        else {
            continue;
        };
        aye_os::tune_device_socket(&stream);
        let peer = Peer { client, server, encrypted: tls.is_some(), is_agent: OnceCell::new() };
        let (router, tls) = (router.clone(), tls.clone());
        tokio::spawn(async move {
            let stream: Box<dyn Duplex> = match tls {
                None => Box::new(stream),
                Some(tls) => match tokio::time::timeout(HEAD_WITHIN, tls.accept(stream)).await {
                    Ok(Ok(stream)) => Box::new(stream),
                    _ => return,
                },
            };
            serve(stream, router, Arc::new(peer)).await;
            drop(place);
        });
    }
}

trait Duplex: AsyncRead + AsyncWrite + Unpin + Send {}

impl<T: AsyncRead + AsyncWrite + Unpin + Send> Duplex for T {}

async fn serve(stream: Box<dyn Duplex>, router: Router, peer: Arc<Peer>) {
    let router = TowerToHyperService::new(router);
    let service = service_fn(move |mut request: hyper::Request<hyper::body::Incoming>| {
        request.extensions_mut().insert(peer.clone());
        router.call(request)
    });
    let mut http = hyper::server::conn::http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(HEAD_WITHIN).max_buf_size(MAX_HEAD);
    if let Err(error) = http.serve_connection(TokioIo::new(stream), service).await {
        tracing::debug!("web: {error}");
    }
}

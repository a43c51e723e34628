//! The page, and the HTTP API behind it. docs/page.md and docs/api.md describe both.
//!
//! A browser keeps its token in local storage, not in a cookie. A cookie would be sent to every
//! port on this machine, the agent's own development server among them.
#![forbid(unsafe_code)]

mod access;
mod api;
mod certificate;
mod error;
mod invitations;
mod page;
mod ports;
mod robot;
mod server;
mod stream;

use std::path::PathBuf;
use std::sync::Arc;

use axum::Router;
use aye_core::{DeviceId, DeviceKind};
use aye_hub::{Hub, NewDevice};
use aye_os::Home;
use aye_robot::Robots;
use serde::{Deserialize, Serialize};

use self::access::Limits;
pub use self::error::Error;
pub use self::invitations::Invitation;
use self::invitations::Invitations;
use self::ports::Ports;

#[derive(Clone)]
pub struct Web(Arc<Shared>);

struct Shared {
    hub: Hub,
    home: Home,
    config: aye_config::Web,
    invitations: Invitations,
    limits: Limits,
    ports: Ports,
    robots: Robots,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ApiPairing {
    pub id: DeviceId,
    pub token: String,
    pub url: String,
    /// The file for a client to trust, if `url` is on the LAN.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub certificate: Option<PathBuf>,
}

impl Web {
    pub fn start(hub: &Hub, home: &Home, config: aye_config::Web, robots: &Robots) -> Web {
        let web = Web(Arc::new(Shared {
            hub: hub.clone(),
            home: home.clone(),
            ports: Ports::new(&config),
            config,
            invitations: Invitations::default(),
            limits: Limits::default(),
            robots: robots.clone(),
        }));
        web.follow_network();
        web
    }

    pub async fn pair_api(&self, lan: bool, name: Option<String>) -> Result<ApiPairing, Error> {
        let url = if lan { self.open_lan()?.0 } else { self.loopback_url()? };
        let (id, token) =
            self.pair(NewDevice { name, ..NewDevice::of_kind(DeviceKind::Api) }, lan).await?;
        Ok(ApiPairing { id, token, url, certificate: lan.then(|| certificate::path(&self.0.home)) })
    }

    /// `lan` keeps the LAN port open for as long as the device is paired.
    async fn pair(&self, device: NewDevice, lan: bool) -> Result<(DeviceId, String), Error> {
        let token = format!("aye_{}", aye_hub::random_hex(32));
        let device = self.0.hub.pair(device, Some(&token)).await?;
        if lan {
            self.keep_lan_open_for(&device.id);
        }
        Ok((device.id.clone(), token))
    }

    fn router(&self) -> Router {
        let routes = api::routes()
            .merge(page::routes())
            .merge(robot::routes())
            .fallback(async || Error::NotFound("there is no such address"));
        routes
            .layer(axum::middleware::map_response(error::as_json))
            .layer(axum::middleware::from_fn_with_state(self.clone(), access::guard))
            .with_state(self.clone())
    }
}

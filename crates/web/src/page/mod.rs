//! The page. Its HTML is made here, by templates that escape everything; the script only puts the
//! pieces in place.

mod card;
mod chart;
mod devices;
mod history;
mod icons;
mod language;
mod live;
mod markdown;
mod readings;
mod robot;
mod sessions;
mod shell;
mod supervision;
mod text;
mod usage;

use axum::Router;
use axum::http::header::CONTENT_TYPE;
use axum::routing::{get, post};

use crate::Web;

const SCRIPT: &str = "text/javascript; charset=utf-8";
const STYLE: &str = "text/css; charset=utf-8";

macro_rules! asset {
    ($name:literal, $kind:expr) => {
        (concat!("/", $name), $kind, include_str!(concat!("../../assets/", $name)))
    };
}

/// Each one's address, type and content.
const ASSETS: &[(&str, &str, &str)] = &[
    asset!("app.js", SCRIPT),
    asset!("attention.js", SCRIPT),
    asset!("link.js", SCRIPT),
    asset!("lists.js", SCRIPT),
    asset!("queue.js", SCRIPT),
    asset!("robot.js", SCRIPT),
    asset!("views.js", SCRIPT),
    asset!("base.css", STYLE),
    asset!("card.css", STYLE),
    asset!("usage.css", STYLE),
    asset!("views.css", STYLE),
    asset!("robot.css", STYLE),
    asset!("icon.svg", "image/svg+xml"),
];

pub(crate) fn routes() -> Router<Web> {
    let routes = Router::new()
        .route("/", get(shell::shell))
        .route("/page/events", get(live::follow))
        .route("/page/history", get(history::rows))
        .route("/page/robot", get(readings::readings))
        .route("/page/usage", get(usage::figures))
        .route("/page/invitation", post(devices::invitation));
    ASSETS.iter().fold(routes, |routes, &(path, kind, content)| {
        routes.route(path, get(async move || ([(CONTENT_TYPE, kind)], content)))
    })
}

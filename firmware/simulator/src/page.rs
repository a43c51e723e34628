//! The simulator as a page on loopback. A click on it can allow a prompt, so its address is secret.

use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::thread;

use axum::extract::State;
use axum::http::header;
use axum::response::{Html, IntoResponse};
use axum::routing::{get, post};
use axum::{Json, Router};
use aye_firmware_services::Board;
use serde_json::{Value, json};

use crate::running::Hand;
use crate::{Model, Simulator};

/// Serves on a thread of its own, and returns the page's address.
pub fn serve(simulator: Simulator) -> io::Result<String> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    listener.set_nonblocking(true)?;
    let secret = hex::encode(&simulator.machine().board.random()[..16]);
    let address = format!("http://{}/{secret}/robot", listener.local_addr()?);
    let file = |kind, text: &'static str| {
        get(move || async move { ([(header::CONTENT_TYPE, kind)], text) })
    };
    let routes = Router::new()
        .route("/robot", get(Html(include_str!("../assets/robot.html"))))
        .route("/robot.css", file("text/css", include_str!("../assets/robot.css")))
        .route("/robot.js", file("text/javascript", include_str!("../assets/robot.js")))
        .route("/screen.png", get(screen))
        .route("/state", get(state))
        .route("/hand", post(hand))
        .with_state(simulator);
    let app = Router::new().nest(&format!("/{secret}"), routes);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    thread::spawn(move || {
        runtime.block_on(async {
            axum::serve(tokio::net::TcpListener::from_std(listener)?, app).await
        })
    });
    Ok(address)
}

async fn screen(State(simulator): State<Simulator>) -> impl IntoResponse {
    let picture = simulator.machine().board.picture.clone();
    ([(header::CONTENT_TYPE, "image/png"), (header::CACHE_CONTROL, "no-store")], picture.png())
}

async fn state(State(simulator): State<Simulator>) -> Json<Value> {
    let machine = simulator.machine();
    let board = &machine.board;
    Json(json!({
        "revision": board.picture.revision,
        "dialog": machine.firmware.dialog().map(|(_, text)| text),
        "buttons": board.model == Model::Buttons,
        "head": (board.model == Model::Stackchan).then_some([board.head.yaw, board.head.pitch]),
        "lights": board.lights,
    }))
}

async fn hand(State(simulator): State<Simulator>, Json(hand): Json<Hand>) {
    simulator.hold(hand);
}

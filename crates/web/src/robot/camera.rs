//! The camera and face tracking. Each of these needs a token.

use std::convert::Infallible;
use std::sync::Arc;

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use aye_robot::message::Frame;
use aye_robot::{Camera, Command, Robot, tracking_patch};
use serde::Deserialize;
use serde_json::json;

use super::display::carry_out;
use super::{Fields, NotOk, Reply, Which};
use crate::access::Paired;
use crate::{Error, Web};

const NO_FRAME: Error = Error::NotFound("there is no picture; turn the preview or tracking on");

async fn switch(web: &Web, which: &Which, fields: &Fields) -> Result<(), NotOk> {
    #[derive(Deserialize)]
    struct Switch {
        enabled: bool,
    }
    let (Switch { enabled }, camera): (_, Camera) = (fields.read()?, fields.read()?);
    Ok(web.0.robots.robot(which.get())?.preview(enabled.then_some(camera)).await?)
}

pub(super) async fn stream(
    State(web): State<Web>,
    _: Paired,
    which: Which,
    fields: Fields,
) -> Reply {
    switch(&web, &which, &fields).await?;
    Ok(Json(json!({"ok": true, "sent": true, "command": fields.0})))
}

pub(super) async fn preview(
    State(web): State<Web>,
    _: Paired,
    which: Which,
    fields: Fields,
) -> Reply {
    switch(&web, &which, &fields).await?;
    Ok(Json(json!({"ok": true, "snapshot": web.0.robots.overview(which.get())})))
}

pub(super) async fn capture(State(web): State<Web>, _: Paired, which: Which) -> Reply {
    carry_out(&web, &which, Command::capture(), Fields(json!({}))).await
}

pub(super) async fn tracking(
    State(web): State<Web>,
    _: Paired,
    which: Which,
    fields: Fields,
) -> Reply {
    web.0.robots.change_preferences(&tracking_patch(&fields.0)?)?;
    Ok(Json(web.0.robots.overview(which.get())))
}

/// A `SEARCHED` frame is the same picture once the detector has seen it, with its faces in a header.
pub(super) async fn frame<const SEARCHED: bool>(
    State(web): State<Web>,
    _: Paired,
    which: Which,
) -> Result<Response, Error> {
    let robot = web.0.robots.robot(which.get()).map_err(|_| NO_FRAME)?;
    let (frame, faces) = if SEARCHED {
        let sight = robot.sights().borrow().clone().ok_or(NO_FRAME)?;
        (sight.frame.clone(), json!(sight.faces))
    } else {
        (robot.frames().borrow().clone().ok_or(NO_FRAME)?, json!([]))
    };
    let headers = [("content-type", "image/jpeg".to_owned()), ("x-faces", faces.to_string())];
    Ok((headers, frame.jpeg.clone()).into_response())
}

/// A slow client skips to the newest frame. It ends when the robot or the token goes.
pub(super) async fn movie<const SEARCHED: bool>(
    State(web): State<Web>,
    Paired(device): Paired,
    which: Which,
) -> Result<Response, Error> {
    let robot: Arc<Robot> = web.0.robots.robot(which.get()).map_err(|_| NO_FRAME)?;
    let watching = (robot.frames(), robot.sights());
    let parts = futures_util::stream::unfold(watching, move |(mut frames, mut sights)| {
        let (hub, device) = (web.0.hub.clone(), device.id.clone());
        async move {
            let frame: Arc<Frame> = loop {
                let next = if SEARCHED {
                    sights.changed().await.ok()?;
                    sights.borrow_and_update().as_ref().map(|sight| sight.frame.clone())
                } else {
                    frames.changed().await.ok()?;
                    frames.borrow_and_update().clone()
                };
                if let Some(frame) = next {
                    break frame;
                }
            };
            hub.snapshot().device(&device)?;
            let length = frame.jpeg.len();
            let head = format!(
                "--stackchanframe\r\nContent-Type: image/jpeg\r\nContent-Length: {length}\r\n\r\n"
            );
            let part = [head.as_bytes(), &frame.jpeg, b"\r\n"].concat();
            Some((Ok::<_, Infallible>(part), (frames, sights)))
        }
    });
    let kind = "multipart/x-mixed-replace; boundary=stackchanframe";
    Ok(([(CONTENT_TYPE, kind)], Body::from_stream(parts)).into_response())
}

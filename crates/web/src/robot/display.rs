//! Lights, face, head and sound. A program on this machine needs no token for these.

use axum::Json;
use axum::extract::State;
use aye_robot::Command;
use aye_robot_protocol::Color;
use aye_robot_protocol::command::{Lights, React};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Fields, Reply, Which};
use crate::Web;
use crate::access::Program;

const FLASH_SECONDS: f32 = 0.12;

/// The reply is the outcome, with the request's own fields.
pub(super) async fn carry_out(web: &Web, which: &Which, command: Command, fields: Fields) -> Reply {
    let mut reply = fields.0;
    let outcome = json!(web.0.robots.command(which.get(), command).await);
    for (name, value) in outcome.as_object().into_iter().flatten() {
        reply[name] = value.clone();
    }
    Ok(Json(reply))
}

pub(super) async fn lights(
    State(web): State<Web>,
    _: Program,
    which: Which,
    fields: Fields,
) -> Reply {
    #[derive(Deserialize)]
    struct Request {
        enabled: bool,
        color: Option<Color>,
        brightness: Option<f32>,
    }
    let color = match fields.read()? {
        Request { enabled: false, .. } => None,
        Request { color: None, .. } => return Err("lights that are on need a color".into()),
        Request { color, brightness, .. } => color.map(|it| it.dimmed(brightness.unwrap_or(1.0))),
    };
    carry_out(&web, &which, Command::lights(color), fields).await
}

pub(super) async fn expression(
    State(web): State<Web>,
    _: Program,
    which: Which,
    fields: Fields,
) -> Reply {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Flash {
        #[serde(default)]
        flash: bool,
        rgb_color: Option<Color>,
    }
    let (mut react, Flash { flash, rgb_color }): (React, _) = (fields.read()?, fields.read()?);
    if let Some(color) = rgb_color.filter(|_| flash) {
        react.rgb_json = Some(Lights {
            left_rgb_color: color,
            right_rgb_color: color,
            left_rgb_duration: FLASH_SECONDS,
            right_rgb_duration: FLASH_SECONDS,
        });
    }
    carry_out(&web, &which, Command::React(react), fields).await
}

pub(super) async fn move_head(
    State(web): State<Web>,
    _: Program,
    which: Which,
    fields: Fields,
) -> Reply {
    carry_out(&web, &which, Command::MoveHead(fields.read()?), fields).await
}

pub(super) async fn announcer(State(web): State<Web>, _: Program) -> Json<Value> {
    Json(web.0.robots.announcer_status())
}

pub(super) async fn set_announcer(State(web): State<Web>, _: Program, fields: Fields) -> Reply {
    web.0.robots.change_preferences(&json!({"announcer": fields.0}))?;
    Ok(Json(web.0.robots.announcer_status()))
}

pub(super) async fn test_announcer(State(web): State<Web>, _: Program, which: Which) -> Reply {
    web.0.robots.robot(which.get())?.announce("This is a test.").await?;
    Ok(Json(json!({"ok": true, "id": aye_hub::random_hex(8)})))
}

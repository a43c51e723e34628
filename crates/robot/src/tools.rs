//! What `aye mcp` asks of the robots. The agent is the caller, so the daemon itself keeps the
//! camera from it, and nothing here can answer or pair.

use aye_core::lock;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::Robots;
use crate::command::Command;
use crate::orders::Refusal;
use crate::preferences::tracking_patch;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Tool {
    Status,
    Command(Command),
    /// The reply is a JPEG in Base64.
    Picture,
    Tracking(Value),
}

impl Robots {
    pub async fn use_tool(&self, which: Option<&str>, tool: Tool) -> Result<Value, Refusal> {
        match tool {
            Tool::Status => {
                let active = self.robot(which).ok().map(|it| lock(&it.telemetry).device_id.clone());
                Ok(json!({"devices": self.devices(), "activeDevice": active}))
            }
            Tool::Command(command) => Ok(json!(self.command(which, command).await)),
            Tool::Picture | Tool::Tracking(_) if !self.0.config.mcp_camera => {
                Err(Refusal::Invalid(
                    "the user has not opened the camera to tools (robot.mcp_camera)".to_owned(),
                ))
            }
            Tool::Picture => {
                Ok(json!(BASE64_STANDARD.encode(&self.robot(which)?.picture().await?.jpeg)))
            }
            Tool::Tracking(request) => {
                let change = |patch| self.change_preferences(&patch);
                tracking_patch(&request).and_then(change).map_err(Refusal::Invalid)?;
                Ok(self.tracking_status(which))
            }
        }
    }
}

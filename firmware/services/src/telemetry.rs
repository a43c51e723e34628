//! Heartbeats and sensor readings, in stock firmware's shapes but far less often.

use aye_robot_protocol::event::{Gesture, Surface, Touch};

use crate::input::{Input, Place};
use crate::link::Sender;
use crate::{Battery, Board, Closed, Motion, Time};

/// The daemon stops offering prompts to a robot that is silent for 3 s.
const INTERVAL: Time = 1_000;

pub struct Telemetry {
    /// From the hello. Nothing is sent before that.
    heartbeat_interval: Option<Time>,
    next_heartbeat: Time,
    next_reading: Time,
    touching: bool,
    pub battery: Option<Battery>,
}

impl Telemetry {
    pub const fn new() -> Telemetry {
        Telemetry {
            heartbeat_interval: None,
            next_heartbeat: 0,
            next_reading: 0,
            touching: false,
            battery: None,
        }
    }

    pub fn start(&mut self, heartbeat_interval: Option<u32>) {
        let interval = heartbeat_interval.unwrap_or(15_000).clamp(1_000, 60_000);
        (self.heartbeat_interval, self.next_heartbeat) = (Some(interval.into()), 0);
    }

    pub fn stop(&mut self) {
        self.heartbeat_interval = None;
    }

    pub fn step(
        &mut self,
        now: Time,
        board: &mut impl Board,
        sender: Option<Sender>,
    ) -> Result<(), Closed> {
        if now < self.next_reading {
            return Ok(());
        }
        (self.next_reading, self.battery) = (now + INTERVAL, board.battery().ok());
        let sender = sender.filter(|it| !it.is_backed_up());
        let Some((mut sender, interval)) = sender.zip(self.heartbeat_interval) else {
            return Ok(());
        };
        if now >= self.next_heartbeat {
            self.next_heartbeat = now + interval;
            sender.heartbeat()?;
        }
        let rest =
            format_args!(r#""uptimeMs":{now},"network":{{"wifi":{{"status":"connected"}}}}"#);
        match self.battery {
            None => sender.event_text("hardwareStatus", rest)?,
            Some(Battery { percent, charging }) => sender.event_text(
                "hardwareStatus",
                format_args!(
                    r#""power":{{"batteryLevel":{percent},"charging":{charging}}},{rest}"#
                ),
            )?,
        }
        let Ok(Motion { acceleration: [x, y, z], rotation: [a, b, c] }) = board.motion() else {
            return Ok(());
        };
        sender.event_text(
            "bmi270",
            format_args!(
                r#""x":{x:.2},"y":{y:.2},"z":{z:.2},"gyroX":{a:.1},"gyroY":{b:.1},"gyroZ":{c:.1},"uptimeMs":{now}"#
            ),
        )
    }

    /// Only touches between prompts are reported, so none can be taken for an answer.
    pub fn touch(&mut self, input: Input, sender: &mut Sender) -> Result<(), Closed> {
        let (gesture, place) = match input {
            Input::Down(Place::Screen(point)) => (Gesture::Press, Some(point)),
            Input::Up if self.touching => (Gesture::Release, None),
            _ => return Ok(()),
        };
        self.touching = place.is_some();
        if self.heartbeat_interval.is_none() || sender.is_backed_up() {
            return Ok(());
        }
        let (x, y) = place.map(|it| (it.x as i16, it.y as i16)).unzip();
        let points = Some(self.touching.into());
        sender.event("touch", &Touch { surface: Surface::Screen, gesture, points, x, y })
    }
}

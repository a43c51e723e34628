//! Line icons on a 24-unit grid, each one path.

use maud::{Markup, html};

pub const ALLOW: &str = "M5 12.5l4.5 4.5L19 7.5";
pub const BELL: &str = "M6 17v-6a6 6 0 0 1 12 0v6l1.5 1.5h-15zM10 21h4";
pub const BRANCH: &str = "M7 3v12a3 3 0 1 0 .01 0M17 9a3 3 0 1 0-.01 0v1q0 3-10 4";
pub const CHART: &str = "M6 20v-7M12 20V4M18 20V9";
pub const DENY: &str = "M7 7l10 10M17 7L7 17";
pub const DEVICES: &str =
    "M9 3h6a2 2 0 0 1 2 2v14a2 2 0 0 1-2 2H9a2 2 0 0 1-2-2V5a2 2 0 0 1 2-2M11 18h2";
pub const HISTORY: &str = "M12 3a9 9 0 1 0 .01 0M12 7.5V12l3 2";
pub const NEUTRAL: &str = "M7 12h10";
pub const QUEUE: &str = "M3 13l3-8h12l3 8v6H3zh5l1.5 3h5l1.5-3h5";
pub const ROBOT: &str = "M6 5h12a2 2 0 0 1 2 2v8a2 2 0 0 1-2 2H6a2 2 0 0 1-2-2V7a2 2 0 0 1 2-2M9 9.5v1M15 9.5v1M10.5 13.5h3M12 17v3M8 20h8";
pub const TERMINAL: &str = "M5 7l5 5-5 5M13 17h6";
pub const WARNING: &str = "M12 4l9 16H3zM12 10v4M12 17v.01";

pub fn icon(path: &str) -> Markup {
    html! { svg.icon viewBox="0 0 24 24" aria-hidden="true" { path d=(path) {} } }
}

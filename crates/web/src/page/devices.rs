//! The paired devices, and pairing another.

use axum::extract::State;
use aye_core::{Device, DeviceId};
use aye_devices::qr::Qr;
use maud::{Markup, html};

use super::language::Language;
use crate::access::Owner;
use crate::{Error, Web};

pub(super) fn view(language: Language) -> Markup {
    html! {
        ul.rows data-list="devices" {}
        form.pairing data-send="POST page/invitation" data-target="invitation" {
            button.primary { (language.pick("Pair a phone", "配对手机")) }
            span.faint { (language.pick("Other kinds of device:", "其他设备：")) " " code { "aye pair --help" } }
            p.problem role="alert" {}
        }
        div #invitation aria-live="polite" {}
    }
}

/// `may_message` is set if the viewer can change it.
pub(super) fn row(
    device: &Device,
    connected: bool,
    may_message: Option<bool>,
    own: &DeviceId,
    language: Language,
) -> Markup {
    let address = format!("api/devices/{}", device.id);
    let (name, revoke) = (language.pick("Name", "名称"), language.pick("Revoke", "撤销"));
    let warning =
        language.pick("It will no longer see or answer prompts.", "该设备将无法再查看或处理请求。");
    html! {
        li.device data-state=(if connected { "working" } else { "gone" }) {
            details {
                summary {
                    span.line data-part="head" {
                        b.clipped { (device.name) }
                        @if device.id == *own { span.tag { (language.pick("this one", "本设备")) } }
                        span.state { (if connected { language.pick("Connected", "已连接") } else { language.pick("Not connected", "未连接") }) }
                    }
                    span.line.faint {
                        code { (device.id) }
                        @if let Some(session) = &device.session { (language.pick("only session", "仅限会话")) code { (session.short()) } }
                        span.hint { (language.pick("Rename or revoke", "重命名或撤销")) }
                    }
                }
                div.line {
                    form.line data-send={ "PATCH " (address) } {
                        input type="text" name="name" value=(device.name) aria-label=(name) maxlength="40" required;
                        button { (language.pick("Rename", "重命名")) }
                    }
                    form data-send={ "DELETE " (address) } data-confirm={ (revoke) " " (device.name) "? " (warning) } {
                        button.danger { (revoke) }
                    }
                }
                @if let Some(granted) = may_message {
                    form data-part="grant" data-send={ (if granted { "DELETE " } else { "PUT " }) (address) "/messages" } {
                        button.quiet {
                            @if granted { (language.pick("Stop it sending messages to sessions", "禁止它给会话发消息")) }
                            @else { (language.pick("Let it send messages to sessions", "允许它给会话发消息")) }
                        }
                    }
                }
            }
        }
    }
}

pub(super) async fn invitation(
    State(web): State<Web>,
    _: Owner,
    language: Language,
) -> Result<Markup, Error> {
    let invitation = web.invite(true, None)?;
    let (side, path) = Qr::new(&invitation.url).map(|code| code.path()).unwrap_or_default();
    Ok(html! {
        section.invitation {
            svg.qr viewBox={ "0 0 " (side) " " (side) } role="img" aria-label=(language.pick("QR code", "二维码")) { path d=(path) {} }
            div {
                h2 { (language.pick("Scan this with your phone", "用手机扫描此二维码")) }
                p { (language.pick("It works once, for ten minutes.", "仅可使用一次，十分钟内有效。")) }
                p { code { (invitation.url) } }
                @if let Some(fingerprint) = &invitation.fingerprint {
                    p { (language.pick(
                        "The phone must be on this network. Its browser will warn once that the connection is not private, \
                         because the certificate was made on this computer. Check its SHA-256 fingerprint, then continue.",
                        "手机须连接同一网络。由于证书是在这台电脑上生成的，浏览器会提示一次“连接不是私密连接”。请核对 SHA-256 指纹后继续访问。",
                    )) }
                    p.faint { code { (fingerprint) } }
                }
            }
        }
    })
}

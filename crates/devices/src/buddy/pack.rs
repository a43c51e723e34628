//! A character pack. An upload erases the old pack first and cannot be called off, so all of the
//! new one is read and checked before it starts.

use std::collections::BTreeMap;
use std::path::Path;

use aye_core::Visible;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use super::codec::{Command, Status};
use super::link::Pin;

const MANIFEST: &str = "manifest.json";
const MAX_BYTES: u64 = 1_800_000;
const MAX_PACK_NAME: usize = 23;
const MAX_FILE_NAME: usize = 31;
const MAX_GIFS: usize = 32;
const MAX_FRAMES: usize = 8;
const MAX_FRAME: usize = 19;
/// What the firmware wants free beyond the pack.
const HEADROOM: u64 = 4096;
const STATES: [&str; 7] = ["sleep", "idle", "busy", "attention", "celebrate", "dizzy", "heart"];
const STOCK_GIF: (u16, u16) = (96, 140);

pub struct Pack {
    pub name: String,
    files: BTreeMap<String, Vec<u8>>,
    /// What the stock firmware would take, but may not show well.
    pub warnings: Vec<String>,
}

/// A command of an upload, and the count that its ack must carry.
pub struct Step {
    pub command: Command,
    pub count: Option<u64>,
    /// How much of the pack it carries.
    pub bytes: u64,
}

impl Pack {
    pub fn read(folder: &Path) -> Result<Pack, String> {
        let mut files = read_files(folder)?;
        let bytes = files.get_mut(MANIFEST).ok_or("it has no manifest.json")?;
        let text = aye_os::decode_text(bytes).map_err(|error| format!("manifest.json: {error}"))?;
        // The firmware's parser knows no byte order mark.
        *bytes = aye_os::without_mark(&text).into();
        let manifest: Value =
            serde_json::from_slice(bytes).map_err(|error| format!("manifest.json: {error}"))?;
        let name = match &manifest["name"] {
            Value::String(name) => name.clone(),
            Value::Null => {
                let folder = folder.canonicalize().map_err(|error| error.to_string())?;
                folder.file_name().unwrap_or_default().to_string_lossy().into_owned()
            }
            _ => return Err("manifest.json: \"name\" must be text".to_owned()),
        };
        check_name(&name, MAX_PACK_NAME).map_err(|why| format!("the pack's name {why}"))?;
        let mut pack = Pack { name, files, warnings: Vec::new() };
        pack.check_manifest(&manifest).map_err(|why| format!("manifest.json: {why}"))?;
        Ok(pack)
    }

    pub fn size(&self) -> u64 {
        self.files.values().map(|content| content.len() as u64).sum()
    }

    /// The old pack's room counts too. Only the firmware knows how much that is, and it does that
    /// sum itself before it erases anything.
    pub fn check_room(&self, status: &Status) -> Result<(), String> {
        match status.total_bytes {
            Some(0) => Err("the buddy's storage is not formatted yet; hold A, and choose \
                settings, reset, factory reset"
                .to_owned()),
            Some(room) if self.size() + HEADROOM > room => Err(self.too_large_for(room)),
            _ => Ok(()),
        }
    }

    pub fn too_large_for(&self, room: u64) -> String {
        format!(
            "the pack needs {} bytes, and the buddy has room for {room}",
            self.size() + HEADROOM
        )
    }

    /// The whole upload, manifest first.
    pub fn steps(&self, pin: &Pin) -> Vec<Step> {
        // The most that the firmware decodes; or what fits in its serial buffer, so that the acks
        // set the pace.
        let chunk = if matches!(pin, Pin::Ble { .. }) { 300 } else { 168 };
        let plain = |command| Step { command, count: None, bytes: 0 };
        let total = self.size() as usize;
        let mut steps = vec![plain(Command::CharBegin { name: self.name.clone(), total })];
        let mut files: Vec<_> = self.files.iter().collect();
        files.sort_by_key(|(name, _)| *name != MANIFEST);
        for (name, content) in files {
            steps.push(plain(Command::File { path: name.clone(), size: content.len() }));
            let mut sent = 0;
            for piece in content.chunks(chunk) {
                let (d, bytes) = (BASE64_STANDARD.encode(piece), piece.len() as u64);
                sent += bytes;
                steps.push(Step { command: Command::Chunk { d }, count: Some(sent), bytes });
            }
            steps.push(Step { command: Command::FileEnd, count: Some(sent), bytes: 0 });
        }
        steps.push(plain(Command::CharEnd));
        steps
    }

    fn check_manifest(&mut self, manifest: &Value) -> Result<(), String> {
        let is_colour = |text: &str| {
            let digits = text.strip_prefix('#').unwrap_or(text);
            digits.len() == 6 && digits.bytes().all(|digit| digit.is_ascii_hexdigit())
        };
        for (name, colour) in manifest["colors"].as_object().into_iter().flatten() {
            if !colour.as_str().is_some_and(is_colour) {
                return Err(format!("the colour {name:?} is {colour}, not \"#RRGGBB\""));
            }
        }
        let states = manifest["states"].as_object();
        let states = states
            .filter(|states| STATES.iter().any(|known| states.contains_key(*known)))
            .ok_or_else(|| format!("\"states\" must have one of {}", STATES.join(", ")))?;
        let mut gifs = 0;
        for (state, value) in states {
            if !STATES.contains(&state.as_str()) {
                self.warnings.push(format!("the stock firmware has no state {state:?}"));
            } else if manifest["mode"] == "text" {
                check_frames(&value["frames"]).map_err(|why| format!("{state:?} {why}"))?;
            } else if value.get("frames").is_some() {
                return Err(format!("{state:?} has frames, so \"mode\" must be \"text\""));
            } else {
                for name in value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice) {
                    self.check_gif(name).map_err(|why| format!("{state:?} names {name}, {why}"))?;
                    gifs += 1;
                }
            }
        }
        if gifs > MAX_GIFS {
            return Err(format!("it names {gifs} GIFs, and the limit is {MAX_GIFS}"));
        }
        Ok(())
    }

    fn check_gif(&mut self, name: &Value) -> Result<(), &'static str> {
        let name = name.as_str().ok_or("which is not a file's name")?;
        let content = self.files.get(name).ok_or("which is not in the folder (case matters)")?;
        let [b'G', b'I', b'F', _, _, _, w0, w1, h0, h1, ..] = content[..] else {
            return Err("which is not a GIF");
        };
        let (width, height) = (u16::from_le_bytes([w0, w1]), u16::from_le_bytes([h0, h1]));
        let warning = format!("{name} is {width}x{height}; the stock screen has room for 96x140");
        if (width > STOCK_GIF.0 || height > STOCK_GIF.1) && !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
        Ok(())
    }
}

/// The folder's own files, without dotfiles.
fn read_files(folder: &Path) -> Result<BTreeMap<String, Vec<u8>>, String> {
    let mut files = BTreeMap::new();
    let mut size = 0;
    for entry in std::fs::read_dir(folder).map_err(|error| error.to_string())? {
        let path = entry.map_err(|error| error.to_string())?.path();
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        if name.starts_with('.') || path.is_dir() {
            continue;
        }
        check_name(&name, MAX_FILE_NAME).map_err(|why| format!("the file name {why}"))?;
        size += path.metadata().map_or(0, |file| file.len());
        if size > MAX_BYTES {
            return Err(format!("a pack is limited to {MAX_BYTES} bytes"));
        }
        let content = aye_os::read_regular_file(&path, MAX_BYTES);
        files.insert(name.clone(), content.map_err(|error| format!("{name}: {error}"))?);
    }
    Ok(files)
}

/// The firmware makes a path of a name without looking at it.
fn check_name(name: &str, limit: usize) -> Result<(), String> {
    let plain = |letter: char| matches!(letter, ' '..='~') && !matches!(letter, '/' | '\\' | '"');
    if name.is_empty() || name.len() > limit || name.starts_with('.') || !name.chars().all(plain) {
        return Err(format!(
            "\"{}\" must be 1 to {limit} ASCII characters, with no slash, quote or leading dot",
            Visible::line(name, 80)
        ));
    }
    Ok(())
}

fn check_frames(frames: &Value) -> Result<(), String> {
    let fits = |frame: &Value| frame.as_str().is_some_and(|frame| frame.len() <= MAX_FRAME);
    match frames.as_array() {
        Some(frames) if (1..=MAX_FRAMES).contains(&frames.len()) && frames.iter().all(fits) => {
            Ok(())
        }
        _ => Err(format!("needs 1 to {MAX_FRAMES} \"frames\" of at most {MAX_FRAME} bytes")),
    }
}

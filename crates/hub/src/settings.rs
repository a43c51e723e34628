//! Small values that outlive the daemon, such as a port that was chosen at pairing.

use std::collections::HashMap;
use std::marker::PhantomData;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Hub, State};

/// A setting's name and type. Both are part of the stored format.
pub struct Setting<T> {
    name: &'static str,
    value: PhantomData<fn() -> T>,
}

impl<T> Setting<T> {
    pub const fn new(name: &'static str) -> Setting<T> {
        Setting { name, value: PhantomData }
    }

    /// Its value among the store's `settings`.
    pub fn read(&self, settings: &HashMap<String, String>) -> Option<T>
    where
        T: DeserializeOwned,
    {
        serde_json::from_str(settings.get(self.name)?).ok()
    }
}

impl Hub {
    pub fn setting<T: DeserializeOwned>(&self, setting: &Setting<T>) -> Option<T> {
        setting.read(&self.lock().settings)
    }

    /// The new value holds at once, and is written in the background.
    pub fn save_setting<T: Serialize>(&self, setting: &Setting<T>, value: &T) {
        self.put_setting(&mut self.lock(), setting, Some(value));
    }

    pub(crate) fn put_setting<T: Serialize>(
        &self,
        state: &mut State,
        setting: &Setting<T>,
        value: Option<&T>,
    ) {
        let name = setting.name;
        let json =
            value.map(|value| serde_json::to_string(value).expect("settings are plain data"));
        let earlier = match &json {
            Some(json) => state.settings.insert(name.to_owned(), json.clone()),
            None => state.settings.remove(name),
        };
        if earlier != json {
            self.write(move |store| store.save_setting(name, json.as_deref()));
        }
    }
}

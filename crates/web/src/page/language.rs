//! English and Simplified Chinese. Each phrase stands beside its translation, where it is used.

use std::convert::Infallible;

use axum::extract::FromRequestParts;
use axum::http::header::ACCEPT_LANGUAGE;
use axum::http::request::Parts;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Language {
    English,
    Chinese,
}

impl Language {
    pub fn pick<T>(self, english: T, chinese: T) -> T {
        match self {
            Language::English => english,
            Language::Chinese => chinese,
        }
    }

    pub fn tag(self) -> &'static str {
        self.pick("en", "zh-Hans")
    }

    fn from_tag(tag: &str) -> Option<Language> {
        match tag.trim().get(..2)? {
            "en" => Some(Language::English),
            "zh" => Some(Language::Chinese),
            _ => None,
        }
    }
}

/// `?lang=` wins; otherwise the first of the browser's languages that we have.
impl<S: Sync> FromRequestParts<S> for Language {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Language, Infallible> {
        let named = parts
            .uri
            .query()
            .unwrap_or_default()
            .split('&')
            .filter_map(|it| it.strip_prefix("lang="));
        let accepted = parts
            .headers
            .get(ACCEPT_LANGUAGE)
            .and_then(|tags| tags.to_str().ok())
            .unwrap_or_default();
        Ok(named
            .chain(accepted.split(','))
            .find_map(Language::from_tag)
            .unwrap_or(Language::English))
    }
}

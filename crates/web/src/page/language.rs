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

    /// A tag such as `zh-CN;q=0.8`, as a language and how much it is wanted.
    fn from_tag(tag: &str) -> Option<(Language, f32)> {
        let tag = tag.to_ascii_lowercase().replace(' ', "");
        let (name, weight) = tag.split_once(";q=").unwrap_or((&tag, "1"));
        let language = match name.split(['-', '_']).next()? {
            "en" => Language::English,
            "zh" => Language::Chinese,
            _ => return None,
        };
        Some((language, weight.parse().ok().filter(|weight| *weight > 0.0)?))
    }
}

/// `?lang=` wins; otherwise whichever of ours the browser wants most.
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
        let wanted = named.chain(accepted.split(',')).filter_map(Language::from_tag);
        let best = wanted.reduce(|best, next| if next.1 > best.1 { next } else { best });
        Ok(best.map_or(Language::English, |(language, _)| language))
    }
}

//! A plan's Markdown, as formatting only. HTML, links and images all stay text.

use aye_core::Visible;
use maud::{Markup, PreEscaped};
use pulldown_cmark::{
    Alignment, CodeBlockKind, Event, HeadingLevel, Options, Parser, Tag, TagEnd, html,
};

/// The card's own heading is the second level.
const TOP_HEADING: usize = 3;

pub(super) fn rendered(source: &str) -> Markup {
    let parser = Parser::new_ext(source, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH);
    let mut addresses = Vec::new();
    // An entity such as &#x202E; becomes its character here, so text is made visible once more.
    let text = |text: &str| Event::Text(Visible::new(text).to_string().into());
    let lower = |level| {
        HeadingLevel::try_from(level as usize + TOP_HEADING - 1).unwrap_or(HeadingLevel::H6)
    };
    let events = parser.map(|event| match event {
        Event::Text(raw) | Event::Html(raw) | Event::InlineHtml(raw) => text(&raw),
        Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
            addresses.push(dest_url);
            text("")
        }
        Event::End(TagEnd::Link | TagEnd::Image) => {
            text(&format!(" ({})", addresses.pop().as_deref().unwrap_or_default()))
        }
        Event::Start(Tag::HtmlBlock | Tag::CodeBlock(_)) => {
            Event::Start(Tag::CodeBlock(CodeBlockKind::Indented))
        }
        Event::End(TagEnd::HtmlBlock) => Event::End(TagEnd::CodeBlock),
        Event::Start(Tag::Heading { level, .. }) => Event::Start(Tag::Heading {
            level: lower(level),
            id: None,
            classes: Vec::new(),
            attrs: Vec::new(),
        }),
        Event::End(TagEnd::Heading(level)) => Event::End(TagEnd::Heading(lower(level))),
        // Alignment would be an inline style, which the page's policy forbids.
        Event::Start(Tag::Table(columns)) => {
            Event::Start(Tag::Table(vec![Alignment::None; columns.len()]))
        }
        other => other,
    });
    let mut rendered = String::new();
    html::push_html(&mut rendered, events);
    PreEscaped(rendered)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_formatting_survives() {
        for (source, html) in [
            ("# Plan *now*", "<h3>Plan <em>now</em></h3>\n"),
            (
                "[go](javascript:x) ![a](http://e/i.png)",
                "<p>go (javascript:x) a (http://e/i.png)</p>\n",
            ),
            ("a <img src=x> &#x202E;", "<p>a &lt;img src=x&gt; &lt;U+202E&gt;</p>\n"),
            ("<script>x</script>", "<pre><code>&lt;script&gt;x&lt;/script&gt;</code></pre>\n"),
            ("```\"x=y\na\n```", "<pre><code>a\n</code></pre>\n"),
        ] {
            assert_eq!(rendered(source).into_string(), html);
        }
    }
}

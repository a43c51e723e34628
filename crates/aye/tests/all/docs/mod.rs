//! The manual's links and settings. Its command lines are parsed in `src/documented.rs`.

mod pages;

use std::collections::BTreeSet;
use std::path::PathBuf;

use pulldown_cmark::{Event, Tag, TagEnd};
use serde_json::json;

use self::pages::{Page, pages};
use crate::sandbox;

/// The page's links to the repository's own files, each with its anchor.
fn links(page: &Page) -> Vec<(PathBuf, Option<String>)> {
    let link = |event| {
        let Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) = event else {
            return None;
        };
        let mut parts = dest_url.splitn(2, '#');
        let path = match parts.next()? {
            "" => page.path.clone(),
            outside if outside.contains("://") => return None,
            relative => page.path.with_file_name(relative),
        };
        Some((path, parts.next().map(str::to_owned)))
    };
    page.events().filter_map(link).collect()
}

/// As GitHub makes them from headings.
fn anchors(page: &Page) -> Vec<String> {
    let (mut anchors, mut words) = (Vec::new(), String::new());
    for event in page.events() {
        match event {
            Event::Start(Tag::Heading { .. }) => words.clear(),
            Event::Text(text) | Event::Code(text) => words.push_str(&text),
            Event::End(TagEnd::Heading(_)) => {
                words.retain(|it| it.is_alphanumeric() || " -_".contains(it));
                anchors.push(words.to_lowercase().replace(' ', "-"));
            }
            _ => {}
        }
    }
    anchors
}

#[test]
fn every_relative_link_resolves() {
    let mut broken = Vec::new();
    for page in pages() {
        for (path, anchor) in links(&page) {
            let has = |anchor: &String| anchors(&Page::read(path.clone())).contains(anchor);
            if !path.exists() || !anchor.iter().all(has) {
                broken.push(format!("{}: {} {anchor:?}", page.path.display(), path.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn both_readmes_lead_to_every_page_and_to_each_other() {
    let pages = pages();
    let name = |path: &PathBuf| path.file_name().unwrap().to_string_lossy().into_owned();
    let (readmes, others): (Vec<_>, Vec<_>) =
        pages.iter().partition(|page| name(&page.path).starts_with("README"));
    assert_eq!(readmes.len(), 2);
    let manual = others.iter().filter(|page| page.path.parent().unwrap().ends_with("docs"));
    let wanted: BTreeSet<String> = manual.chain(&readmes).map(|page| name(&page.path)).collect();
    for readme in readmes {
        let mut linked: BTreeSet<String> =
            links(readme).iter().map(|(path, _)| name(path)).collect();
        linked.insert(name(&readme.path));
        assert_eq!(
            wanted.difference(&linked).collect::<Vec<_>>(),
            [""; 0],
            "{}",
            name(&readme.path)
        );
    }
}

#[test]
fn every_config_example_loads_even_with_its_optional_keys() {
    let sandbox = sandbox();
    let problems = |config: &str| {
        sandbox.write_config(config);
        let mut daemon = sandbox.start_daemon();
        let problems = sandbox.status().unwrap()["problems"].take();
        daemon.kill();
        problems
    };
    // Each section has a reader of its own, and the status must speak for all of them.
    for section in ["web", "push", "rules", "supervisor", "usage.prices.model"] {
        assert_ne!(problems(&format!("[{section}]\nmisspelt = 1")), json!([]), "{section}");
    }
    let snippets = pages().into_iter().flat_map(|page| page.snippets());
    let examples: Vec<_> = snippets.filter(|it| it.language.as_deref() == Some("toml")).collect();
    assert!(examples.len() > 5);
    for example in examples {
        let lines = example
            .code
            .lines()
            .map(|line| line.strip_prefix("# ").filter(|key| key.contains(" = ")).unwrap_or(line));
        let config = lines.collect::<Vec<_>>().join("\n");
        assert_eq!(problems(&config), json!([]), "{config}");
    }
}

//! The READMEs and the manual, as Markdown.

use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag};

pub struct Page {
    pub path: PathBuf,
    pub text: String,
}

/// A piece of code. `language` is `None` in the middle of a sentence.
pub struct Snippet {
    pub language: Option<String>,
    pub code: String,
}

pub fn pages() -> Vec<Page> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let files = [root.join("docs"), root].into_iter().flat_map(|it| fs::read_dir(it).unwrap());
    let paths = files.map(|file| file.unwrap().path());
    paths.filter(|path| path.extension().is_some_and(|it| it == "md")).map(Page::read).collect()
}

impl Page {
    pub fn read(path: PathBuf) -> Page {
        Page { text: fs::read_to_string(&path).unwrap(), path }
    }

    pub fn events(&self) -> Parser<'_> {
        Parser::new_ext(&self.text, Options::ENABLE_TABLES)
    }

    pub fn snippets(&self) -> Vec<Snippet> {
        let (mut events, mut snippets) = (self.events(), Vec::new());
        while let Some(event) = events.next() {
            match event {
                Event::Code(code) => {
                    snippets.push(Snippet { language: None, code: code.into_string() })
                }
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))) => {
                    let lines = events.by_ref().map_while(|event| match event {
                        Event::Text(text) => Some(text.into_string()),
                        _ => None,
                    });
                    snippets.push(Snippet {
                        language: Some(language.into_string()),
                        code: lines.collect(),
                    });
                }
                _ => {}
            }
        }
        snippets
    }
}

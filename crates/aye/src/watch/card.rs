//! A card as rows of styled text. Lines are wrapped, never cut, so all of it can be read.

use aye_core::{Choice, Detail, Question, RiskLevel, Session};
use ratatui::style::Style;
use ratatui::text::Line;
use unicode_width::UnicodeWidthChar;

use super::state::Selected;

pub struct Rows {
    width: usize,
    pub lines: Vec<Line<'static>>,
}

pub fn rows(selected: &Selected, session: Option<&Session>, width: usize) -> Rows {
    let card = &selected.prompt.card;
    let (said, folder) =
        (session.and_then(|it| it.said.as_deref()), session.map(|it| &*it.origin.folder));
    let mut rows = Rows { width: width.max(2), lines: Vec::new() };
    for risk in &card.risks {
        let style = if risk.level == RiskLevel::Destructive {
            Style::new().red()
        } else {
            Style::new().yellow()
        };
        rows.add(&format!("! {}  {}", risk.reason, risk.part), style.bold());
    }
    if card.cut {
        rows.add(
            "! This preview is cut. The whole of it is in the terminal.",
            Style::new().yellow(),
        );
    }
    for rule in &card.always {
        rows.add(&format!("\"always\" saves the rule {rule}"), Style::new().cyan());
    }
    match &card.detail {
        Detail::None => rows.add(&card.summary, Style::new().bold()),
        Detail::Command(command) => rows.add(command, Style::new().bold()),
        Detail::Plan(text) | Detail::Text(text) => rows.add(text, Style::new()),
        Detail::Diff(diff) => {
            rows.add(&card.summary, Style::new().bold());
            diff.lines().for_each(|line| rows.add(line, diff_style(line)));
        }
        Detail::Questions(questions) => {
            let asked = questions.iter().zip(&selected.choices).enumerate();
            for (index, (question, choice)) in
                asked.filter(|(index, _)| *index == selected.question)
            {
                rows.add(
                    &format!("{} of {}: {}", index + 1, questions.len(), question.text),
                    Style::new().bold(),
                );
                rows.add_options(question, choice);
            }
        }
    }
    if let Some(cwd) = card.cwd_outside(folder) {
        rows.add(&format!("in {cwd}"), Style::new().yellow());
    }
    for words in card.description.as_deref().into_iter().chain(said) {
        rows.add(&format!("\nClaude: {words}"), Style::new().dim());
    }
    rows
}

fn diff_style(line: &str) -> Style {
    match line.chars().next() {
        Some('+') => Style::new().green(),
        Some('-') => Style::new().red(),
        Some('@') => Style::new().cyan(),
        Some('[') => Style::new().yellow(),
        _ => Style::new(),
    }
}

impl Rows {
    fn add(&mut self, text: &str, style: Style) {
        for line in text.replace('\t', "    ").split('\n') {
            let (mut row, mut used) = (String::new(), 0);
            for character in line.chars() {
                let width = character.width().unwrap_or(0);
                if used + width > self.width {
                    self.lines.push(Line::styled(std::mem::take(&mut row), style));
                    used = 0;
                }
                row.push(character);
                used += width;
            }
            self.lines.push(Line::styled(row, style));
        }
    }

    fn add_options(&mut self, question: &Question, choice: &Choice) {
        let mut option = |key: &dyn std::fmt::Display, chosen: bool, text: &str| {
            let mark = match (question.multiple, chosen) {
                (true, true) => "[x]",
                (true, false) => "[ ]",
                (false, true) => "(*)",
                (false, false) => "( )",
            };
            self.add(
                &format!(" {key} {mark} {text}"),
                if chosen { Style::new().green() } else { Style::new() },
            );
        };
        for (index, offered) in question.options.iter().enumerate() {
            option(
                &(index + 1),
                choice.options.contains(&index),
                &format!("{}  {}", offered.label, offered.description),
            );
        }
        if !question.closed {
            option(&'e', choice.text.is_some(), choice.text.as_deref().unwrap_or("something else"));
        }
    }
}

//! Lays the terminal device out: sessions and the queue on top, the card below.

use std::time::SystemTime;

use aye_core::{
    Detail, Ended, Presence, Prompt, PromptState, Session, SessionState, Time, Verdict,
};
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, List, ListState, Paragraph, Wrap};

use super::state::{Selected, State};
use super::{card, sessions};
use crate::output::count;

const RECENT: usize = 3;
const ALERTS: usize = 3;

pub fn draw(frame: &mut Frame, state: &mut State) {
    let snapshot = state.snapshot.clone().unwrap_or_default();
    let now = Time::from(SystemTime::now());
    let listed = snapshot.sessions.len().max(snapshot.prompts.len()).max(1);
    let top = (listed + 2).min(usize::from(frame.area().height / 3).max(3));
    let rows = |height: usize| Constraint::Length(height as u16);
    let banner = state.banner.as_deref().unwrap_or_default().lines();
    let banner: Vec<Line> = banner.map(|line| line.to_owned().into()).collect();
    let heights = [
        rows(1 + banner.len() + snapshot.alerts.len().min(ALERTS)),
        rows(top),
        Constraint::Fill(1),
        rows(snapshot.ended.len().min(RECENT)),
        rows(1),
    ];
    let [header, lists, body, recent, footer] = Layout::vertical(heights).areas(frame.area());
    let [queue, sessions] = Layout::horizontal([Constraint::Fill(1); 2]).areas(lists);

    let presence = match (&state.snapshot, snapshot.presence) {
        (None, _) => "the daemon is not running; waiting for it".red(),
        (_, Presence::Away) => "you are away".yellow(),
        (_, Presence::Present) => "".into(),
    };
    let summary = format!(" {} waiting  ", count(snapshot.prompts.len(), "prompt"));
    let mut heading = vec![Line::from(vec![" aye ".bold().reversed(), summary.into(), presence])];
    heading.extend(banner);
    heading.extend(snapshot.alerts.iter().rev().map(|it| sessions::alert_row(it, header.width)));
    frame.render_widget(Paragraph::new(heading), header);

    let rows = snapshot.prompts.iter().map(|prompt| queue_row(prompt, now, queue.width));
    let list = List::new(rows).block(boxed("Queue")).highlight_style(Style::new().reversed());
    frame.render_stateful_widget(
        list,
        queue,
        &mut ListState::default().with_selected(state.position()),
    );

    let title = format!("Sessions ({})", snapshot.sessions.len());
    let rows = sessions::by_urgency(&snapshot).into_iter();
    let rows = rows.map(|it| session_row(it, snapshot.is_supervised(&it.origin.session)));
    let list = List::new(rows).block(boxed(&title)).highlight_style(Style::new().reversed());
    let picked = state.picked.as_ref().and_then(|picked| picked.position(&snapshot));
    frame.render_stateful_widget(list, sessions, &mut ListState::default().with_selected(picked));

    state.page = usize::from(body.height.saturating_sub(3)).max(1);
    match (&state.picked, &mut state.selected) {
        (Some(picked), _) => {
            let rows = Paragraph::new(picked.rows(&snapshot)).wrap(Wrap { trim: true });
            frame.render_widget(rows.block(boxed(picked.session.short())), body);
        }
        (_, Some(selected)) => {
            let session = snapshot.session(&selected.prompt.session).map(AsRef::as_ref);
            draw_card(frame, body, selected, session);
        }
        (None, None) => frame.render_widget(
            Paragraph::new("\n Nothing is waiting for you.".dim()).block(boxed("")),
            body,
        ),
    }
    let endings =
        snapshot.ended.iter().rev().take(RECENT).map(|ended| ended_row(ended, recent.width));
    frame.render_widget(List::new(endings), recent);
    frame.render_widget(footer_row(state, footer.width), footer);
}

fn boxed(title: &str) -> Block<'static> {
    let title = if title.is_empty() { String::new() } else { format!(" {title} ") };
    Block::bordered()
        .border_type(BorderType::Rounded)
        .border_style(Style::new().dim())
        .title(title.not_dim())
}

fn draw_card(frame: &mut Frame, area: Rect, selected: &mut Selected, session: Option<&Session>) {
    let prompt = &selected.prompt;
    let parts = [
        Some(&prompt.card.tool),
        prompt.host.as_ref(),
        Some(&prompt.project),
        prompt.branch.as_ref(),
    ];
    let mut parts: Vec<&str> = parts.into_iter().flatten().map(|part| part.as_str()).collect();
    parts.push(prompt.session.short());
    parts.extend(prompt.subagent.then_some("subagent"));
    parts.extend(prompt.parked.then_some("parked"));
    let mut block = boxed(&parts.join(" · "));
    let inner = block.inner(area);
    let mut lines = card::rows(selected, session, usize::from(inner.width)).lines;
    let last_top = lines.len().saturating_sub(usize::from(inner.height));
    selected.scroll = selected.scroll.min(last_top);
    if selected.scroll < last_top {
        let more =
            format!(" {} below; Space scrolls ", count(last_top - selected.scroll, "more line"));
        block = block.title_bottom(more.yellow().bold().not_dim());
    }
    frame.render_widget(Paragraph::new(lines.split_off(selected.scroll)).block(block), area);
}

fn queue_row(prompt: &Prompt, now: Time, width: u16) -> Line<'static> {
    let waited = match now.since(prompt.asked).as_secs() {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3600 => format!("{}m", seconds / 60),
        seconds => format!("{}h", seconds / 3600),
    };
    let text =
        format!("{} {} {}", prompt.project, prompt.card.tool, prompt.card.headline(width.into()));
    let text = Span::raw(aye_core::cut_line(&text, usize::from(width).saturating_sub(6)));
    let text = if prompt.state == PromptState::Open { text } else { text.dim() };
    Line::from(vec![format!("{waited:>3} ").dim(), text])
}

fn session_row(session: &Session, supervised: bool) -> Line<'static> {
    let colour = match session.state {
        SessionState::Working => Color::Green,
        SessionState::Waiting => Color::Yellow,
        SessionState::Failed => Color::Red,
        SessionState::Idle => Color::Reset,
        SessionState::Gone => Color::DarkGray,
    };
    let latest = session.activity.last().map_or("", |activity| &activity.text);
    Line::from(vec![
        format!("{:<8}", session.state.name()).fg(colour),
        format!("{} ", session.origin.project).into(),
        if supervised { "supervised " } else { "" }.cyan(),
        format!("{} {latest}", session.origin.session.short()).dim(),
    ])
}

fn ended_row(ended: &Ended, width: u16) -> Line<'static> {
    let entry = &ended.entry;
    let outcome = format!(" {}", entry.outcome);
    let room = usize::from(width).saturating_sub(outcome.len() + 2);
    let note = entry.outcome.note.as_ref().map(|note| format!(" ({note})")).unwrap_or_default();
    let what = aye_core::cut_line(&format!("{} {}{note}", entry.tool, entry.summary), room);
    let outcome = match entry.outcome.verdict {
        Verdict::Allow => outcome.green(),
        Verdict::Deny => outcome.red(),
        Verdict::Ask | Verdict::None => outcome.dim(),
    };
    Line::from(vec![outcome, format!(": {what}").dim()])
}

fn footer_row(state: &State, width: u16) -> Line<'static> {
    if state.discarding {
        return " That prompt ended while you were typing. Press Enter to go on.".yellow().into();
    }
    if let Some(notice) = &state.notice {
        return format!(" {notice}").red().into();
    }
    match state.picked.as_ref().map(|picked| &picked.message) {
        Some(Some(message)) => return typing_row(" Message: ", message, width),
        Some(None) => return hints(&[("m", "message"), ("x", "stop supervising"), ("s", "back")]),
        None => {}
    }
    let Some(Selected { prompt, typing, .. }) = &state.selected else {
        return hints(&[("s", "sessions"), ("q", "quit")]);
    };
    if let Some(typing) = typing {
        let label = if typing.is_reason { " Reason: " } else { " Answer: " };
        return typing_row(label, &typing.text, width);
    }
    let mut keys = match (&prompt.state, &prompt.card.detail) {
        (PromptState::Terminal, _) => return " Answer in the terminal.".yellow().bold().into(),
        (PromptState::Sending, _) => return " Sending...".dim().into(),
        (_, Detail::Plan(_)) => vec![("y", "approve"), ("r", "send back"), ("n", "reject")],
        (_, Detail::Questions(questions)) if questions.iter().all(|it| it.closed) => {
            vec![("1-9", "pick"), ("Enter", "send"), ("n", "decline")]
        }
        (_, Detail::Questions(_)) => {
            vec![("1-9", "pick"), ("e", "type"), ("Enter", "next or send"), ("n", "decline")]
        }
        _ => vec![("y", "allow"), ("n", "deny"), ("r", "deny with a reason")],
    };
    keys.extend((!prompt.card.always.is_empty()).then_some(("a", "always")));
    keys.extend(prompt.has_terminal.then_some(("t", "terminal")));
    keys.push(("q", "quit"));
    hints(&keys)
}

fn typing_row(label: &'static str, text: &str, width: u16) -> Line<'static> {
    let hidden = text.chars().count().saturating_sub(usize::from(width) / 2);
    let shown: String = text.chars().skip(hidden).collect();
    Line::from(vec![label.bold(), shown.into(), " ".reversed(), "  Enter or Esc".dim()])
}

fn hints(keys: &[(&'static str, &'static str)]) -> Line<'static> {
    keys.iter()
        .flat_map(|(key, action)| [format!(" {key}").bold(), format!(" {action} ").dim()])
        .collect()
}

//! Stacked bars. Only the bars are SVG, so they stretch to any width and the labels do not.

use maud::{Markup, html};

/// How many series have a colour of their own; the rest share the next.
const COLOURS: usize = 5;

pub(super) struct Bar {
    pub label: String,
    /// From the bottom up.
    pub parts: Vec<Part>,
}

pub(super) struct Part {
    pub series: usize,
    pub value: f64,
    pub tip: String,
}

pub(super) fn colour(series: usize) -> String {
    format!("series-{}", series.min(COLOURS))
}

/// `show` writes a value for the axis.
pub(super) fn bars(bars: &[Bar], description: &str, show: impl Fn(f64) -> String) -> Markup {
    let height = |bar: &Bar| bar.parts.iter().map(|part| part.value).sum::<f64>();
    let top = round_up(bars.iter().map(height).fold(0.0, f64::max));
    let mut labelled = vec![0, bars.len() / 2, bars.len().saturating_sub(1)];
    labelled.dedup();
    html! {
        div.chart role="img" aria-label=(description) {
            div.scale.faint { @for value in [top, top / 2.0, 0.0] { span { (show(value)) } } }
            svg viewBox={ "0 0 " (bars.len()) " 100" } preserveAspectRatio="none" {
                path d={ "M0 0H" (bars.len()) "M0 50H" (bars.len()) "M0 100H" (bars.len()) } {}
                @for (index, bar) in bars.iter().enumerate() { (stack(index, bar, top)) }
            }
            div.days.faint { @for bar in labelled.iter().filter_map(|index| bars.get(*index)) { span { (bar.label) } } }
        }
    }
}

fn stack(index: usize, bar: &Bar, top: f64) -> Markup {
    let boxes = bar.parts.iter().scan(100.0, |y, part| {
        let height = 100.0 * part.value / top;
        *y -= height;
        Some((part, *y, height))
    });
    html! {
        @for (part, y, height) in boxes {
            rect class=(colour(part.series)) x={ (index) ".14" } width="0.72" y=(format!("{y:.2}")) height=(format!("{height:.2}")) {
                title { (bar.label) " · " (part.tip) }
            }
        }
    }
}

/// The next round number that halves to a round number, and never less than two cents.
fn round_up(value: f64) -> f64 {
    let value = value.max(0.02);
    let unit = 10_f64.powf(value.log10().floor());
    [1.0, 2.0, 4.0, 6.0, 8.0]
        .map(|step| step * unit)
        .into_iter()
        .find(|top| *top >= value)
        .unwrap_or(10.0 * unit)
}

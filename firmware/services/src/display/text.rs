//! Text in a 16-pixel font. Every character takes room: one that the font lacks is drawn as its
//! code point, dark on light, which no text can imitate.

use core::fmt::Write;

use embedded_graphics::pixelcolor::Rgb565;
use embedded_graphics::prelude::*;
use heapless::String;

use super::palette::BLACK;
use super::{Strip, WIDTH, area};

pub const MARGIN: i32 = 4;
pub const LINE_WIDTH: i32 = 38 * CELL;
pub const LINE_HEIGHT: i32 = 18;
const CELL: i32 = 8;

static NARROW: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/narrow"));
static WIDE: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/wide"));

/// Sixteen rows, of one byte or two.
fn glyph(character: char) -> Option<&'static [u8]> {
    fn find<const RECORD: usize>(table: &[u8], code: [u8; 2]) -> Option<&[u8]> {
        let records = table.as_chunks::<RECORD>().0;
        Some(&records[records.binary_search_by_key(&code, |it| [it[0], it[1]]).ok()?][2..])
    }
    let code = u16::try_from(if character == '\t' { '⇥' } else { character }).ok()?.to_be_bytes();
    find::<18>(NARROW, code).or_else(|| find::<34>(WIDE, code))
}

fn mark(character: char) -> String<8> {
    let mut mark = String::new();
    let _ = write!(mark, "U+{:04X}", u32::from(character));
    mark
}

fn advance(character: char) -> i32 {
    match character {
        ' '..='~' => CELL,
        _ => {
            CELL * glyph(character).map_or_else(|| mark(character).len(), |it| it.len() / 16) as i32
        }
    }
}

pub fn width(text: &str) -> i32 {
    text.chars().map(advance).sum()
}

/// As much of `text` as fits in `room` pixels.
fn fitting(text: &str, mut room: i32) -> &str {
    let over = text.find(|character| {
        room -= advance(character);
        room < 0
    });
    &text[..over.unwrap_or(text.len())]
}

pub struct Line<'a> {
    pub text: &'a str,
    /// Where in the whole text its paragraph starts.
    pub paragraph: usize,
    /// Whether the next line is more of the same paragraph.
    pub continues: bool,
}

/// Lines break at the edge, as in a terminal. Breaking between words would hide whether a space
/// was there.
pub fn wrap(text: &str) -> impl Iterator<Item = Line<'_>> {
    let mut end = 0;
    text.split_terminator('\n').flat_map(move |whole| {
        let (paragraph, mut rest) = (end, Some(whole));
        end += whole.len() + 1;
        core::iter::from_fn(move || {
            let (text, more) = rest?.split_at(fitting(rest?, LINE_WIDTH).len());
            rest = Some(more).filter(|it| !it.is_empty());
            Some(Line { text, paragraph, continues: rest.is_some() })
        })
    })
}

pub fn draw(strip: &mut Strip, text: &str, mut at: Point, color: Rgb565) {
    if !strip.shows(area(0, at.y, WIDTH, 16)) {
        return;
    }
    for character in text.chars() {
        let width = advance(character);
        if let Some(rows) = glyph(character) {
            for index in (0..16 * width).filter(|it| rows[*it as usize / 8] << (it % 8) & 0x80 != 0)
            {
                strip.set(at + Point::new(index % width, index / width), color);
            }
        } else {
            strip.fill(area(at.x, at.y, width as u32, 16), color);
            draw(strip, &mark(character), at, BLACK);
        }
        at.x += width;
    }
}

/// One line in at most `room` pixels, with any cut marked. Returns its width.
pub fn draw_cut(strip: &mut Strip, text: &str, at: Point, room: i32, color: Rgb565) -> i32 {
    let (kept, ending) = match fitting(text, room) {
        whole if whole.len() == text.len() => (whole, ""),
        _ if room < width("…") => ("", ""),
        _ => (fitting(text, room - width("…")), "…"),
    };
    draw(strip, kept, at, color);
    draw(strip, ending, at + Point::new(width(kept), 0), color);
    width(kept) + width(ending)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_font_has_both_kinds_of_chinese_and_nothing_invisible() {
        assert!(
            ('一'..='龥').chain("é·¿ßЖΩ删刪體あ한，。⏎⇥…▼".chars()).all(|it| glyph(it).is_some())
        );
        for hidden in
            ['\0', '\r', '\u{a0}', '\u{ad}', '\u{301}', '\u{200b}', '\u{202e}', '\u{3000}']
        {
            assert_eq!(glyph(hidden), None, "{hidden:?}");
        }
        assert!((char::MIN..=char::MAX).all(|it| (CELL..=8 * CELL).contains(&advance(it))));
    }

    #[test]
    fn wrapping_loses_nothing() {
        let text = "a 中文 😀 line that is much too long for the screen,   so it wraps\n\n\tend\n";
        let mut joined = String::<128>::new();
        for line in wrap(text) {
            assert!(width(line.text) <= LINE_WIDTH);
            write!(joined, "{}{}", line.text, if line.continues { "" } else { "\n" }).unwrap();
        }
        assert_eq!((joined.as_str(), wrap(text).count()), (text, 4));
    }
}

//! Packs part of GNU Unifont (see licenses/unifont.txt) into two sorted tables, one for each width.
//! A record is a big-endian code point and sixteen rows of pixels.

use std::ops::RangeInclusive;
use std::path::PathBuf;

/// Scripts that need shaping, combining or right-to-left order are left out: drawn one character
/// after another, they would read as something else.
const RANGES: &[RangeInclusive<u16>] = &[
    0x0020..=0x007E, // ASCII
    0x00A1..=0x00AC, // Latin, without the soft hyphen
    0x00AE..=0x024F,
    0x0384..=0x0482, // Greek and Cyrillic
    0x048A..=0x052F,
    0x1E00..=0x1EFF, // Vietnamese
    0x2010..=0x2027, // Punctuation, without the marks that change direction
    0x2030..=0x205E,
    0x20A0..=0x20BF, // Currencies
    0x2100..=0x27FF, // Arrows, mathematics, boxes and symbols
    0x3001..=0x3029, // CJK punctuation
    0x3041..=0x3096, // Kana and Bopomofo
    0x309B..=0x312F,
    0x3400..=0x4DBF, // Han characters: Simplified, Traditional and Japanese
    0x4E00..=0x9FFF,
    0xAC00..=0xD7A3, // Hangul
    0xFF01..=0xFF9F, // Full-width and half-width forms
];

fn main() -> std::io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    let mut font = unifont_bitmap::Unifont::open();
    let missing = font.load_bitmap(0xFFFD).get_bytes().to_vec();
    let (mut narrow, mut wide) = (Vec::new(), Vec::new());
    for code in RANGES.iter().cloned().flatten() {
        let glyph = font.load_bitmap(code.into());
        let rows = glyph.get_bytes();
        if rows != missing && (code == 0x20 || rows.iter().any(|row| *row != 0)) {
            let table = if glyph.is_wide() { &mut wide } else { &mut narrow };
            table.extend(code.to_be_bytes().iter().chain(rows));
        }
    }
    let folder = PathBuf::from(std::env::var_os("OUT_DIR").expect("cargo sets it"));
    std::fs::write::<_, Vec<u8>>(folder.join("narrow"), narrow)?;
    std::fs::write(folder.join("wide"), wide)
}

//! Values that cannot be out of range.

use core::fmt;
use core::marker::PhantomData;
use core::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// Any number is read, rounded and clamped. It is always written as an integer, because stock
/// firmware takes `300.0` for a missing field.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "f32", into = "i32")]
pub struct Ranged<const MIN: i32, const MAX: i32>(i32);

impl<const MIN: i32, const MAX: i32> Ranged<MIN, MAX> {
    pub const fn new(value: i32) -> Self {
        Ranged(if value < MIN {
            MIN
        } else if value > MAX {
            MAX
        } else {
            value
        })
    }

    pub const fn get(self) -> i32 {
        self.0
    }
}

/// As near to zero as the range allows.
impl<const MIN: i32, const MAX: i32> Default for Ranged<MIN, MAX> {
    fn default() -> Self {
        Self::new(0)
    }
}

impl<const MIN: i32, const MAX: i32> From<f32> for Ranged<MIN, MAX> {
    fn from(value: f32) -> Self {
        Self::new((value + 0.5_f32.copysign(value)) as i32)
    }
}

impl<const MIN: i32, const MAX: i32> From<Ranged<MIN, MAX>> for i32 {
    fn from(value: Ranged<MIN, MAX>) -> i32 {
        value.0
    }
}

/// Red, green and blue, written as `#RRGGBB`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Color(pub [u8; 3]);

impl Color {
    /// The firmware ignores a brightness, so the colour itself is scaled.
    pub fn dimmed(self, brightness: f32) -> Color {
        Color(self.0.map(|part| (f32::from(part) * brightness.clamp(0.0, 1.0) + 0.5) as u8))
    }
}

const COLOR_FORM: &str = "a colour is written as #RRGGBB";

impl FromStr for Color {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Color, &'static str> {
        let digits = text.strip_prefix('#').filter(|it| it.len() == 6 && !it.starts_with('+'));
        let number = digits.and_then(|it| u32::from_str_radix(it, 16).ok()).ok_or(COLOR_FORM)?;
        let [_, red, green, blue] = number.to_be_bytes();
        Ok(Color([red, green, blue]))
    }
}

impl fmt::Display for Color {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [red, green, blue] = self.0;
        write!(formatter, "#{red:02X}{green:02X}{blue:02X}")
    }
}

impl Serialize for Color {
    fn serialize<W: Serializer>(&self, writer: W) -> Result<W::Ok, W::Error> {
        writer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Color {
    fn deserialize<R: Deserializer<'de>>(reader: R) -> Result<Color, R::Error> {
        parse_string(reader)
    }
}

/// Reads a string, borrowed or not, through `FromStr`.
pub(crate) fn parse_string<'de, R: Deserializer<'de>, T>(reader: R) -> Result<T, R::Error>
where
    T: FromStr<Err: fmt::Display>,
{
    struct Text<T>(PhantomData<T>);
    impl<T: FromStr<Err: fmt::Display>> de::Visitor<'_> for Text<T> {
        type Value = T;

        fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
            formatter.write_str("a string")
        }

        fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
            text.parse().map_err(E::custom)
        }
    }
    reader.deserialize_str(Text(PhantomData))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_rounded_and_clamped() {
        let read = |value: f32| Ranged::<-10, 10>::from(value).get();
        assert_eq!([2.4, 2.5, -2.5, 1e30, -1e30, f32::NAN].map(read), [2, 3, -3, 10, -10, 0]);
    }

    #[test]
    fn a_colour_is_six_hex_digits() {
        assert_eq!("#ffA000".parse(), Ok(Color([255, 160, 0])));
        for wrong in ["ffa000", "#fa0", "#+fa000", "#ffa00g", "#ffa0000", "#ééé"] {
            assert_eq!(wrong.parse::<Color>(), Err(COLOR_FORM), "{wrong}");
        }
        assert_eq!(Color([255, 160, 0]).dimmed(0.5), Color([128, 80, 0]));
    }
}

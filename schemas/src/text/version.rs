//! Version numbers, without the local part that can name their builder.

use std::sync::LazyLock;

use regex_lite::Regex;
use serde::{Deserialize, Deserializer};

shaped_text! {
    /// The public part of a version: `1.4.0rc0`, never `+acme`.
    pub struct Version, at most SHORT_TEXT_CHARS, cut by public_part;
}

impl Version {
    /// The numbers that order releases, with any pre-release left out. `None` if it is not known.
    pub fn release(&self) -> Option<[u32; 4]> {
        let numbers = self.0.trim_start_matches('b');
        let end = numbers.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(numbers.len());
        let mut numbers = numbers[..end].split('.').map_while(|number| number.parse().ok());
        let major = numbers.next()?;
        let [minor, patch, build] = [(); 3].map(|()| numbers.next().unwrap_or(0));
        Some([major, minor, patch, build])
    }
}

impl<'de> Deserialize<'de> for Version {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        Ok(Self::new(&String::deserialize(from)?))
    }
}

/// Python's and Cargo's spellings, and llama.cpp's build numbers. A fourth number may only follow a
/// zero major, as some engines release, because four numbers could otherwise be an address.
static PUBLIC_PART: LazyLock<Regex> = LazyLock::new(|| {
    super::pattern(
        r"(?x) ^ b\d{1,6}\b | ^
        (?: 0(?:\.\d{1,4}){1,3} | \d{1,4}(?:\.\d{1,4}){1,2} )
        (?: (?:a|b|rc)\d{1,4}\b | -(?:alpha|beta|rc)(?:\.?\d{1,4})?\b )?
        (?: \.post\d{1,4}\b )?
        (?: \.dev\d{1,10}\b )?",
    )
});

fn public_part(text: &str) -> Option<String> {
    let text = text.strip_prefix('v').unwrap_or(text);
    if is_three_numbers(text) {
        return Some(text.to_owned());
    }
    let (public, rest) = text.split_at(PUBLIC_PART.find(text)?.end());
    let numbers_go_on = rest.trim_start_matches('.').starts_with(|c: char| c.is_ascii_digit());
    (!numbers_go_on).then(|| public.to_owned())
}

/// Every report has a version, and most are spared the pattern, which is slow.
fn is_three_numbers(text: &str) -> bool {
    let is_number =
        |part: &str| matches!(part.len(), 1..=4) && part.bytes().all(|b| b.is_ascii_digit());
    text.split('.').count() == 3 && text.split('.').all(is_number)
}

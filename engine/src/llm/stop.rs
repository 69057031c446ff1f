//! Ends a reply at a stop string, however the string falls across tokens.

pub(super) struct StopStrings {
    stops: Vec<String>,
    /// Text that may be the start of a stop string.
    held: String,
}

impl StopStrings {
    pub(super) fn new(stops: Vec<String>) -> Self {
        Self { stops, held: String::new() }
    }

    /// The text that is now safe to show, and whether a stop string follows it.
    pub(super) fn push(&mut self, text: &str, is_end: bool) -> (String, bool) {
        self.held.push_str(text);
        let found = self.stops.iter().filter_map(|stop| self.held.find(stop)).min();
        let may_start_one = |&at: &usize| {
            !is_end && self.stops.iter().any(|stop| stop.starts_with(&self.held[at..]))
        };
        let mut starts = self.held.char_indices().map(|(at, _)| at);
        let safe = found.or_else(|| starts.find(may_start_one)).unwrap_or(self.held.len());
        (self.held.drain(..safe).collect(), found.is_some())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_part_of_a_stop_string_is_shown_and_nothing_else_is_lost() {
        for (stops, pieces, shown, stopped) in [
            (&["END"][..], &["a E", "N", "D b"][..], "a ", true),
            (&["END"], &["a E", "N", "d"], "a ENd", false),
            (&["END"], &["a", "EN"], "aEN", false),
            (&["aab"], &["a", "a", "a", "b"], "a", true),
            (&["c", "b"], &["abc"], "a", true),
            (&["é!"], &["caf", "é", "!"], "caf", true),
            (&[], &["a", "b"], "ab", false),
        ] {
            let mut matcher = StopStrings::new(stops.iter().map(|stop| stop.to_string()).collect());
            let mut outcome = (String::new(), false);
            for (index, piece) in pieces.iter().enumerate() {
                let (text, found) = matcher.push(piece, index + 1 == pieces.len());
                outcome = (outcome.0 + &text, found);
            }
            assert_eq!(outcome, (shown.to_owned(), stopped), "{stops:?} in {pieces:?}");
        }
    }
}

//! "Did you mean", for a name that is near a real one.

/// Characters of a misspelt name that are compared with the real ones.
const COMPARED_CHARS: usize = 128;

/// A near name has at most one slip in this many characters.
const CHARS_PER_SLIP: usize = 4;

/// Fewer characters begin too many names.
const SHORTEST_STEM: usize = 3;

/// A question that offers the nearest of `names`, unless none is near.
pub(super) fn suggestion(name: &str, names: Vec<String>) -> Option<String> {
    let name = name.chars().take(COMPARED_CHARS).collect::<String>().to_lowercase();
    let mut near = Vec::from_iter(
        names.into_iter().filter_map(|known| Some((distance(&name, &known)?, known))),
    );
    near.sort();
    near.dedup();
    let (least, _) = *near.first()?;
    let nearest = near.into_iter().take_while(|(distance, _)| *distance == least);
    let nearest = Vec::from_iter(nearest.take(3).map(|(_, known)| known));
    Some(format!("did you mean `{}`?", nearest.join("` or `")))
}

/// The edits from `name` to `known`, if they are few or only at the end. `known` may have a prefix
/// such as `llm.` that `name` lacks.
fn distance(name: &str, known: &str) -> Option<usize> {
    let known = known.to_lowercase();
    let unprefixed = known.split_once('.').map(|(_, rest)| rest);
    let spellings = unprefixed.into_iter().chain([known.as_str()]);
    let edits = spellings.filter_map(|known| {
        let edits = strsim::damerau_levenshtein(name, known);
        let is_cut_short = name.len() >= SHORTEST_STEM && known.starts_with(name);
        let runs_on = name.starts_with(known) && edits < known.len();
        (is_cut_short || runs_on || edits <= known.len() / CHARS_PER_SLIP).then_some(edits)
    });
    edits.min()
}

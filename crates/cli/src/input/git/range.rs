//! The argument of `--git`.

pub struct Range<'a> {
    pub old: &'a str,
    /// None for the working tree.
    pub new: Option<&'a str>,
    pub from_merge_base: bool,
}

impl<'a> Range<'a> {
    /// As in git, an end that is left out is `HEAD`.
    pub fn parse(range: &'a str) -> Self {
        let or_head = |revision: &'a str| if revision.is_empty() { "HEAD" } else { revision };
        match range.split_once("...").or_else(|| range.split_once("..")) {
            Some((old, new)) => {
                Self { old: or_head(old), new: Some(or_head(new)), from_merge_base: range.contains("...") }
            }
            None => Self { old: range, new: None, from_merge_base: false },
        }
    }
}

//! The rules as data. The functions that raise them are in `rules`.

mod id;
mod info;
mod table;

pub use id::UnknownRule;
pub use info::{Anchor, Harm, Level, ObjectEffect, RuleInfo};
pub use table::Rule;

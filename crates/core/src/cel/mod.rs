//! CEL validation rules.

#[derive(Default)]
pub struct Programs {}

/// The deepest nesting of maps and lists that is read.
pub const MAX_DEPTH: usize = 256;

/// The most memory that YAML aliases may add to one input.
pub const MAX_ALIAS_BYTES: usize = 64 << 20;

pub(super) fn too_deep() -> String {
    format!("nested deeper than the limit of {MAX_DEPTH} levels")
}

//! Makes small values that a schema accepts. CEL and junctors on objects are left to the witness search.

mod build;
mod fit;
mod numbers;
mod strings;

pub use build::{ANY_KEY, distinct, list, object, one, one_of_type, with_field};
pub use fit::{all_values, count_range, fits, keep_fitting};
pub use numbers::numbers_near;
pub use strings::StringDomain;

//! What the API server does with an object, in its order: prune, default, validate.

mod fault;
pub mod limits;
mod normalize;
mod validate;
mod validator;

pub use fault::{Fault, FaultKind};
pub use normalize::{Changes, normalize};
pub use validate::{Validation, all_rules, validate};
pub use validator::{OBJECT_STEPS, ValidatedObject, Validator};

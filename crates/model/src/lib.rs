//! A CustomResourceDefinition, its schema tree and paths. It judges nothing.

pub mod budget;
pub mod crd;
pub mod json;
pub mod path;
pub mod quote;
pub mod schema;

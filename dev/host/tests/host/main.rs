//! The host against small hand-written guests, and the examples against the built module.

#![allow(clippy::indexing_slicing, clippy::unwrap_used)]

mod capabilities;
mod guests;
mod limits;

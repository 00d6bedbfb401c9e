#![allow(clippy::unwrap_used, clippy::indexing_slicing, reason = "test helpers")]

mod reading;

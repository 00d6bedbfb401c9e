pub mod audit;
pub mod check;
pub mod explain;
pub mod helm;
pub mod manifest;
pub mod migrate;

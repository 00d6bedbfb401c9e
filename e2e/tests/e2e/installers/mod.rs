//! The verdict on a chart or a kustomization, against what the real tool then does.

mod charts;
mod kustomize;
mod releases;
pub mod workspace;

//! `crd-guard migrate`, with the policy installed.

mod access;
mod disturbed;
mod loss;
mod proxy;
mod real;
mod restore;
mod scene;
mod upgrade;
pub mod webhooks;

//! Stored objects in any number: streamed, and examined on all cores.

mod dump;
mod load;
mod spool;
mod threads;

pub use load::load;
pub use threads::OnThreads;

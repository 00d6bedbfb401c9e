//! Judges several CRDs at once. The web page has no threads, and asks for one.

use std::num::NonZeroUsize;
use std::panic::resume_unwind;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

/// How many threads may work at once. No result depends on it.
#[derive(Clone, Copy, Debug)]
pub struct Threads(pub NonZeroUsize);

impl Threads {
    pub const ONE: Self = Self(NonZeroUsize::MIN);

    /// With the stack of a main thread, since schemas and objects are walked by recursion.
    pub fn builder() -> thread::Builder {
        thread::Builder::new().stack_size(8 << 20)
    }

    /// The results in the order of the items, or the error of the first item that fails.
    pub(crate) fn try_map<Item: Sync, Done: Send, Error: Send>(
        self,
        items: &[Item],
        work: impl Fn(&Item) -> Result<Done, Error> + Sync,
    ) -> Result<Vec<Done>, Error> {
        if self.0.get() == 1 {
            return items.iter().map(work).collect();
        }
        let next = AtomicUsize::new(0);
        let take_one = || {
            let index = next.fetch_add(1, Ordering::Relaxed);
            // Every item before a failed one is taken already.
            let result = work(items.get(index)?).inspect_err(|_| next.store(items.len(), Ordering::Relaxed));
            Some((index, result))
        };
        let take_all = || Vec::from_iter(std::iter::from_fn(take_one));
        let mut results = thread::scope(|scope| {
            let spawn = |_| Self::builder().spawn_scoped(scope, take_all).ok();
            let others = Vec::from_iter((1..self.0.get().min(items.len())).map_while(spawn));
            let mut results = take_all();
            results.extend(others.into_iter().flat_map(|other| other.join().unwrap_or_else(|it| resume_unwind(it))));
            results
        });
        results.sort_by_key(|(index, _)| *index);
        results.into_iter().map(|(_, result)| result).collect()
    }
}

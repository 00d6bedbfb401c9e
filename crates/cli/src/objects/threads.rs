//! Gives a store the threads that the core does not have.

use std::mem;
use std::num::NonZeroUsize;
use std::ops::ControlFlow;

use crd_guard_core::{BatchExaminer, ExaminedBatch, ListQuery, ObjectStore};

use crate::parallel::in_order;

/// The same for any number of threads, so that the report is too.
const BATCH_BYTES: usize = 2 << 20;

pub struct OnThreads<'s> {
    pub store: &'s mut dyn ObjectStore,
    pub threads: NonZeroUsize,
}

impl ObjectStore for OnThreads<'_> {
    fn list(&mut self, query: &ListQuery, visit: &mut dyn FnMut(&str) -> ControlFlow<()>) -> Result<(), String> {
        self.store.list(query, visit)
    }

    fn list_in_batches(
        &mut self,
        query: &ListQuery,
        examiner: &BatchExaminer,
        collect: &mut dyn FnMut(ExaminedBatch) -> ControlFlow<()>,
    ) -> Option<Result<(), String>> {
        let outcome = in_order(
            self.threads,
            |submit| {
                let (mut batch, mut bytes) = (Vec::new(), 0);
                let listed = self.store.list(query, &mut |json| {
                    batch.push(json.to_owned());
                    bytes += json.len();
                    if bytes < BATCH_BYTES {
                        return ControlFlow::Continue(());
                    }
                    submit(mem::take(&mut batch), mem::take(&mut bytes))
                });
                // What came before an error still counts.
                if !batch.is_empty() {
                    let _ = submit(batch, bytes);
                }
                listed
            },
            |batch: Vec<String>| examiner.examine(&mut batch.iter().map(String::as_str)),
            collect,
        );
        Some(outcome.continue_value().unwrap_or(Ok(())))
    }

    fn is_export(&self) -> bool {
        self.store.is_export()
    }
}

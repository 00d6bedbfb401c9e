//! Work on several threads, with the results in the order of the input.

use std::collections::VecDeque;
use std::num::NonZeroUsize;
use std::ops::ControlFlow;
use std::sync::Mutex;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;

use crd_guard_input::Threads;

const MOST_BYTES_WAITING: usize = 128 << 20;

pub fn all_cores() -> NonZeroUsize {
    thread::available_parallelism().unwrap_or(NonZeroUsize::MIN)
}

/// Takes a job and its size in bytes. Breaks if no more are wanted.
pub type Submit<'s, Job> = &'s mut dyn FnMut(Job, usize) -> ControlFlow<()>;

/// `feed` submits jobs and `collect` takes their results, both on this thread. Only a few jobs wait at a time.
///
/// If `collect` breaks, that is the answer. How far `feed` had come by then depends on the number of threads.
pub fn in_order<Job: Send, Done: Send, Fed, Stop>(
    threads: NonZeroUsize,
    feed: impl FnOnce(Submit<Job>) -> Fed,
    work: impl Fn(Job) -> Done + Sync,
    mut collect: impl FnMut(Done) -> ControlFlow<Stop>,
) -> ControlFlow<Stop, Fed> {
    let (jobs, queue) = mpsc::channel::<(Job, Sender<Done>)>();
    let queue = Mutex::new(queue);
    let run = |(job, answer): (Job, Sender<Done>)| drop(answer.send(work(job)));
    let next = || queue.lock().ok()?.recv().ok();
    thread::scope(|scope| {
        let (jobs, mut workers, mut outcome) = (jobs, 0, ControlFlow::Continue(()));
        let mut waiting = VecDeque::<(Receiver<Done>, usize)>::new();
        // A job has no answer only if its thread panicked, and the scope passes that on.
        let mut collect =
            |(answer, _): (Receiver<Done>, _)| answer.recv().map_or(ControlFlow::Continue(()), &mut collect);
        let fed = feed(&mut |job, bytes| {
            let work_on = || std::iter::from_fn(next).for_each(run);
            if workers < threads.get() {
                workers += usize::from(Threads::builder().spawn_scoped(scope, work_on).is_ok());
            }
            let (sender, answer) = mpsc::channel();
            if workers == 0 {
                run((job, sender))
            } else {
                drop(jobs.send((job, sender)))
            }
            waiting.push_back((answer, bytes));
            while outcome.is_continue()
                && (waiting.len() > 2 * workers
                    || waiting.iter().map(|(_, bytes)| bytes).sum::<usize>() > MOST_BYTES_WAITING)
            {
                outcome = waiting.pop_front().map_or(ControlFlow::Continue(()), &mut collect);
            }
            if outcome.is_break() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        outcome?;
        waiting.into_iter().try_for_each(collect).map_continue(|()| fed)
    })
}

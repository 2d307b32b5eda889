//! Work on a second thread, under a deadline.
//!
//! The caller survives whatever the work does: hang, or panic while the caller is inside the panic
//! hook, where a second panic on the same thread would abort.

use std::{
    io,
    sync::{Arc, Condvar, Mutex, PoisonError},
    thread::{self, Thread},
    time::Duration,
};

use tracing::{dispatcher, subscriber::NoSubscriber};

use crate::{capture::contain::contain, sys};

const STACK: usize = 2 << 20;

/// Work that has been started. Whether it has finished is the flag.
pub(crate) struct Job(Arc<(Mutex<bool>, Condvar)>);

impl Job {
    /// Starts `work` under this thread's subscriber.
    pub(crate) fn start(work: impl Fn() + Send + Sync + 'static) -> Self {
        let job = Self(Arc::default());
        let (shared, subscriber) = (job.0.clone(), dispatcher::get_default(Clone::clone));
        let run = Arc::new(move || {
            // Once any subscriber has been set, tracing no longer falls back to the `log` crate.
            let _scoped =
                (!subscriber.is::<NoSubscriber>()).then(|| dispatcher::set_default(&subscriber));
            let _ = contain(&work);
            *shared.0.lock().unwrap_or_else(PoisonError::into_inner) = true;
            shared.1.notify_all();
        });
        let there = run.clone();
        if spawn(move || there()).is_err() {
            // A process that is out of threads still reports.
            run();
        }
        job
    }

    /// Whether it has finished within `timeout`.
    pub(crate) fn finishes_in(&self, timeout: Duration) -> bool {
        let (is_done, done) = &*self.0;
        let is_done = is_done.lock().unwrap_or_else(PoisonError::into_inner);
        // Where it ran inline for want of threads, there may be no clock either.
        if *is_done {
            return true;
        }
        let waited = done.wait_timeout_while(is_done, timeout, |is_done| !*is_done);
        *waited.unwrap_or_else(PoisonError::into_inner).0
    }
}

/// Starts a thread that nobody joins.
pub(super) fn spawn(work: impl FnOnce() + Send + 'static) -> io::Result<Thread> {
    let spawned = thread::Builder::new().name("lastword".into()).stack_size(STACK).spawn(|| {
        sys::termination::block_here();
        work();
    });
    Ok(spawned?.thread().clone())
}

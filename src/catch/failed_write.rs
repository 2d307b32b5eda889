//! A write that failed through a guard, followed until it is known whether anyone has heard of it.
//!
//! The caller may propagate the error, or may be a `BufWriter` whose drop throws it away. The guard
//! must report it in the second case and not in the first, and is dropped before either is over. So
//! the error that the caller gets shares its state with the guard. If it is still about when the guard
//! goes, the guard's failure waits in the ledger: until the error is formatted, which cancels it, or
//! is dropped unread, which reports it.

use std::{
    error::Error,
    fmt, io,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
};

use eyre::Report;
use lastword_sinks::IncidentId;

use super::enclosing;
use crate::reporter::{self, ledger::ledger};

#[derive(Clone)]
pub(super) struct FailedWrite(Arc<Shared>);

struct Shared {
    error: io::Error,
    was_read: AtomicBool,
    /// Whether a later write has succeeded.
    is_made_good: AtomicBool,
    /// Whether it was a flush that failed, so that one which succeeds makes it good too.
    is_of_flush: bool,
    /// Where the guard's failure waits.
    waiting: OnceLock<IncidentId>,
}

impl FailedWrite {
    /// Notes `error` in `last`, and returns the error for the caller.
    #[cold]
    pub(super) fn note(last: &mut Option<Self>, error: io::Error, is_of_flush: bool) -> io::Error {
        let kind = error.kind();
        if kind == io::ErrorKind::Interrupted {
            return error;
        }
        // A buffer that tries again finds the same full disk.
        last.take_if(|last| last.0.error.kind() != kind);
        let (was_read, is_made_good, waiting) = Default::default();
        let last = last.get_or_insert_with(|| {
            Self(Arc::new(Shared { error, was_read, is_made_good, is_of_flush, waiting }))
        });
        last.0.is_made_good.store(false, SeqCst);
        io::Error::new(kind, last.clone())
    }

    /// Notes in `last` that a write has succeeded. That may be a destructor's, into a buffer, while the error
    /// is on its way up. So as long as the caller has the error, it can still explain a failure to close.
    #[cold]
    pub(super) fn make_good(last: &mut Option<Self>) {
        last.take_if(|last| !last.is_about());
        if let Some(last) = last {
            last.0.is_made_good.store(true, SeqCst);
        }
    }

    pub(super) fn is_of_flush(&self) -> bool {
        self.0.is_of_flush
    }

    pub(super) fn is_made_good(&self) -> bool {
        self.0.is_made_good.load(SeqCst)
    }

    /// Whether `failure` is the same fault again.
    pub(super) fn explains(&self, failure: &Report) -> bool {
        failure.downcast_ref::<io::Error>().is_some_and(|it| it.kind() == self.0.error.kind())
    }

    pub(super) fn was_read(&self) -> bool {
        self.0.was_read.load(SeqCst)
    }

    /// Whether the caller still has the error.
    pub(super) fn is_about(&self) -> bool {
        Arc::strong_count(&self.0) > 1
    }

    pub(super) fn copy(&self) -> io::Error {
        let error = &self.0.error;
        let by_text = || io::Error::new(error.kind(), error.to_string());
        error.raw_os_error().map_or_else(by_text, io::Error::from_raw_os_error)
    }

    /// Abandons the guard's `failure`, unless the caller goes on to read its own error.
    pub(super) fn abandon_unless_read(self, failure: Report) {
        if self.is_about() {
            reporter::hold(*self.0.waiting.get_or_init(IncidentId::random), failure, |_| ());
        } else {
            enclosing::abandon(failure);
        }
    }

    fn read(&self) -> &io::Error {
        if !self.0.was_read.swap(true, SeqCst) {
            self.0.take_failure();
        }
        &self.0.error
    }
}

impl Shared {
    fn take_failure(&self) -> Option<Report> {
        ledger().take(*self.waiting.get()?, || ())?.failures.into_report()
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        if let Some(failure) = self
            .waiting
            .get()
            .and_then(|_| self.take_failure())
            .filter(|_| !*self.was_read.get_mut())
        {
            enclosing::abandon(failure);
        }
    }
}

impl fmt::Display for FailedWrite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self.read(), f)
    }
}

impl fmt::Debug for FailedWrite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self.read(), f)
    }
}

impl Error for FailedWrite {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        self.0.error.source()
    }
}

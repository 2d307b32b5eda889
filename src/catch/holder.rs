//! The failures of many workers, as one.

use std::{
    cell::Cell,
    fmt,
    sync::{
        Arc, OnceLock,
        atomic::{
            AtomicU8,
            Ordering::{AcqRel, Acquire, Release},
        },
    },
};

use eyre::{Report, Result};
use lastword_sinks::{IncidentId, Kind};

use super::{origin::Origin, task::Task};
use crate::{
    capture::hook,
    catch::{enclosing::Enclosing, scope::scope},
    reporter,
    reporter::{exit::Running, ledger::ledger},
};

/// Collects the failures of workers that run at once, and gives them back as one `Report`.
///
/// The highest rank leads, so a benign stop never covers a real error, whichever came first. It keeps
/// the lead and 128 more, preferring higher ranks, and counts the rest exactly. Clones share one
/// holder. If the last is dropped, or the process exits, with failures inside, they are reported.
///
/// ```
/// use lastword::{Holder, prelude::*};
///
/// let holder = Holder::new();
/// std::thread::scope(|threads| {
///     for text in ["1", "two", "3", "four"] {
///         threads.spawn(|| holder.run(|| Ok(text.parse::<u32>()?)));
///     }
/// });
/// assert!(holder.take().unwrap_err().is::<std::num::ParseIntError>());
/// ```
#[derive(Clone)]
pub struct Holder(Arc<Shared>);

struct Shared {
    origin: Origin,
    /// Where its failures wait, once there have been any.
    id: OnceLock<IncidentId>,
    /// One more than the leading failure's index in [`RANKS`], or 0 for none.
    rank: AtomicU8,
}

const RANKS: [Kind; 5] = [Kind::Benign, Kind::Cleanup, Kind::Error, Kind::Panic, Kind::Crash];

impl Holder {
    /// An empty holder. It keeps the current span open, for its workers to run in.
    pub fn new() -> Self {
        Self(Arc::new(Shared {
            origin: Origin::here(),
            id: OnceLock::new(),
            rank: AtomicU8::new(0),
        }))
    }

    /// Keeps a failure.
    #[track_caller]
    pub fn hold(&self, failure: impl Into<Report>) {
        let id = *self.0.id.get_or_init(IncidentId::random);
        reporter::hold(id, hook::to_report(failure), |kind| self.0.set_rank(kind));
    }

    /// Runs `f` in the holder's span, and keeps its error, its panic and the failures of the guards that
    /// it drops.
    #[inline]
    pub fn run<T>(&self, f: impl FnOnce() -> Result<T>) -> Option<T> {
        let _running = Running::begin();
        self.0.origin.enter(|| scope(f)).map_err(|failure| self.hold(failure)).ok()
    }

    /// [`run`](Self::run) for a future. The result does not borrow the holder, so it can be spawned.
    ///
    /// ```
    /// use lastword::{Holder, prelude::*};
    ///
    /// # #[tokio::main] async fn main() -> Result<()> {
    /// let holder = Holder::new();
    /// let task = tokio::spawn(holder.run_async(async { Ok("seven".parse::<u32>()?) }));
    /// assert_eq!(task.await?, None);
    /// assert!(holder.take().is_err());
    /// # Ok(()) }
    /// ```
    pub fn run_async<T, F>(&self, future: F) -> impl Future<Output = Option<T>> + use<T, F>
    where
        F: Future<Output = Result<T>>,
    {
        let holder = self.clone();
        Task::new(self.0.origin.clone(), Enclosing::Scope, future, move |failure| {
            holder.hold(failure)
        })
    }

    /// Whether anything is held, a benign stop included. It is one atomic load, so workers can ask
    /// often and stop early.
    #[inline]
    pub fn has_failed(&self) -> bool {
        self.0.rank.load(Acquire) != 0
    }

    /// The highest rank held.
    pub fn kind(&self) -> Option<Kind> {
        Some(RANKS[usize::from(self.0.rank.load(Acquire)).checked_sub(1)?])
    }

    /// Everything held, as one report that downcasts to the leading failure's type. The holder is empty
    /// again afterwards.
    pub fn take(&self) -> Result<()> {
        let Some(&id) = self.0.id.get().filter(|_| self.has_failed()) else { return Ok(()) };
        // Two threads may ask at once, and the second finds the rank gone with the failures.
        let had_failed = Cell::new(false);
        let failures = reporter::take(id, || {
            had_failed.set(self.0.rank.swap(0, AcqRel) != 0 || had_failed.get())
        });
        failures.into_report().filter(|_| had_failed.get()).map_or(Ok(()), Err)
    }
}

impl Shared {
    fn set_rank(&self, kind: Option<Kind>) {
        let rank = kind.map_or(0, |kind| kind as u8 + 1);
        // Not writing an unchanged rank keeps it in the cache of every worker that polls it.
        if self.rank.load(Acquire) != rank {
            self.rank.store(rank, Release);
        }
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        let waiting = self
            .id
            .get()
            .filter(|_| *self.rank.get_mut() != 0)
            .and_then(|&id| ledger().take(id, || ()));
        if let Some(unread) = waiting.and_then(|waiting| waiting.failures.into_report()) {
            self.origin.enter(|| reporter::report_and_fail(unread));
        }
    }
}

impl Default for Holder {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Holder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Holder").field("kind", &self.kind()).finish_non_exhaustive()
    }
}

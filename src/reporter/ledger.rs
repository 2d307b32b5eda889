//! The one record of every failure that is not settled, by incident id.
//!
//! A failure is *waiting* while a scope, a holder or a guard keeps it for an owner who has yet to ask.
//! Taking it makes it a value again, and the ledger forgets it. Reporting makes it *open*: the
//! dispatch is describing it or calling the sinks. When that is done it is *queued* as long as any
//! queue or throttle has a copy, and then *settled*. The last settled ones are remembered, for news
//! that comes late through a sink with a thread of its own.
//!
//! One rule decides what falls back to stderr: a sink has failed on it, no sink has it, and stderr has
//! not shown it. It is checked when the dispatch closes and at each piece of news after that, under
//! the entry's lock, so exactly one thread prints.
//!
//! Ids are random, so entries spread evenly over pages that each have a lock. No code of the
//! program's runs under one, and no wait for one is endless: a crash may have stopped its holder.

use std::{
    collections::{VecDeque, hash_map::Entry},
    sync::{
        Arc, Mutex, MutexGuard, OnceLock,
        atomic::{AtomicBool, AtomicI32, AtomicU64, AtomicUsize, Ordering::SeqCst},
    },
    time::Duration,
};

use eyre::Report;
use lastword_sinks::{
    Incident, IncidentId,
    host::{
        News, PerProcess,
        clock::{self, Instant},
        lock_within,
    },
};
use once_cell::race::OnceBox;

use super::panics::Panics;
use crate::{
    capture::{merge::Merged, spread::SpreadMap},
    config,
    sys::Heir,
};

const PAGES: usize = 16;

static LEDGER: PerProcess<Ledger> = PerProcess::new();

/// This process's ledger. A forked child starts with an empty one.
#[inline]
pub(crate) fn ledger() -> &'static Ledger {
    LEDGER.get_or_init(Ledger::default)
}

#[derive(Default)]
pub(crate) struct Ledger {
    pages: [Page; PAGES],
    /// While the process is ending, the time until which other threads may add nothing.
    gate: (AtomicBool, Mutex<Option<Instant>>),
    /// How many entries have begun to wait, which gives them their order.
    waited: AtomicU64,
    heir: OnceLock<Heir>,
    /// The panics that were reported lately, which a later incident may follow.
    pub(crate) panics: Panics,
}

#[derive(Default)]
#[repr(align(128))]
struct Page(Mutex<Entries>);

#[derive(Default)]
struct Entries {
    /// Each with its place in the order in which they began to wait.
    waiting: SpreadMap<IncidentId, (u64, Waiting)>,
    sent: SpreadMap<IncidentId, Sent>,
    /// The keys of `sent` that have settled, oldest first.
    settled: VecDeque<IncidentId>,
}

/// What waits for one owner.
#[derive(Default)]
pub(crate) struct Waiting {
    pub(crate) failures: Merged,
    /// A panic on its way up to the scope, and when it began.
    pub(crate) panic: Option<(Report, Instant)>,
}

/// An incident on its way through the sinks. A second thread can take the dispatch over, if the
/// first is stuck in a sink when the process ends.
pub(crate) struct Letter {
    pub(crate) id: IncidentId,
    /// Empty while the report is being described.
    pub(crate) incident: OnceBox<Incident>,
    /// One bit for each sink that must not get it.
    pub(crate) skips: u64,
    /// The index of the next sink.
    pub(crate) next: AtomicUsize,
    /// How many sinks have returned `Ok`.
    pub(crate) accepted: AtomicI32,
    pub(crate) has_failed: AtomicBool,
}

impl Letter {
    #[inline]
    pub(crate) fn new(id: IncidentId, skips: u64) -> Arc<Self> {
        let (incident, next, accepted, has_failed) = Default::default();
        Arc::new(Self { id, incident, skips, next, accepted, has_failed })
    }
}

#[derive(Default)]
struct Sent {
    /// Set while it is open.
    letter: Option<Arc<Letter>>,
    /// How many queues and throttles have a copy.
    copies: u32,
    /// The sinks that accepted it, less those that left it out or lost it after all. Under a wrapper
    /// that feeds several sinks this is too low, which can only cause a repeat.
    holders: i32,
    /// How many of those only logged it.
    unsure: i32,
    has_failed: bool,
    stderr: Stderr,
    /// Whether all that stderr has of it is a part of a count.
    is_counted: bool,
}

/// Whether stderr has an incident.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Stderr {
    #[default]
    Lacks,
    /// A sink wrote it there, or std did.
    Shown,
    /// It fell back there, so no sink need write it.
    FellBack,
}

/// What stderr must get now, from the thread that is told so.
#[must_use]
#[derive(PartialEq)]
pub(crate) enum Owed {
    Nothing,
    OneLine,
    Report,
}

impl Sent {
    /// `is_last` says that the program fails because of it.
    fn owed(&mut self, is_last: bool) -> Owed {
        if self.letter.is_some() || self.stderr != Stderr::Lacks {
            Owed::Nothing
        } else if self.has_failed && self.holders <= 0 {
            self.stderr = Stderr::FellBack;
            Owed::Report
        } else if is_last && self.unsure > 0 && self.holders <= self.unsure {
            self.stderr = Stderr::Shown;
            Owed::OneLine
        } else {
            Owed::Nothing
        }
    }

    fn is_settled(&self) -> bool {
        self.letter.is_none() && self.copies == 0
    }
}

impl Page {
    #[inline]
    fn lock(&self) -> Option<MutexGuard<'_, Entries>> {
        lock_within(&self.0, config::LEDGER_LOCK)
    }
}

impl Ledger {
    #[inline]
    fn page(&self, id: IncidentId) -> Option<MutexGuard<'_, Entries>> {
        self.pages[id.bits() as usize % PAGES].lock()
    }

    fn pages(&self) -> impl Iterator<Item = MutexGuard<'_, Entries>> {
        self.pages.iter().filter_map(Page::lock)
    }

    /// The page on which to add `id`, once the gate lets this thread. The gate is read under the page's
    /// lock, so the thread that closes it and then reads the pages misses nothing.
    #[inline]
    fn admit(&self, id: IncidentId, may_pass: bool) -> Option<MutexGuard<'_, Entries>> {
        loop {
            let page = self.page(id)?;
            let is_closed =
                || self.gate.1.try_lock().map_or(true, |until| *until > Some(Instant::now()));
            if may_pass || !self.is_ending() || !is_closed() {
                return Some(page);
            }
            drop(page);
            clock::sleep(Duration::from_millis(5));
        }
    }

    /// Holds back other threads' failures for `time`, in which the process expects to end. A report
    /// that began now could not be finished, and its line would be torn.
    pub(crate) fn close_gate(&self, time: Duration) {
        if let Some(mut until) = lock_within(&self.gate.1, config::LEDGER_LOCK) {
            *until = Some(Instant::now() + time);
        }
        self.gate.0.store(true, SeqCst);
    }

    /// Whether the gate has ever been closed.
    #[inline]
    pub(crate) fn is_ending(&self) -> bool {
        self.gate.0.load(SeqCst)
    }

    /// Changes what waits under `id`. `change` runs under the lock, so it must drop no report.
    pub(crate) fn wait<T>(
        &self,
        id: IncidentId,
        may_pass: bool,
        change: impl FnOnce(&mut Waiting) -> T,
    ) -> Option<T> {
        self.heir.get_or_init(Heir::new);
        let mut page = self.admit(id, may_pass)?;
        let fresh = || (self.waited.fetch_add(1, SeqCst), Waiting::default());
        Some(change(&mut page.waiting.entry(id).or_insert_with(fresh).1))
    }

    /// Removes what waits under `id`. `and_then` runs under the lock.
    pub(crate) fn take(&self, id: IncidentId, and_then: impl Fn()) -> Option<Waiting> {
        let take = || {
            let mut page = self.page(id)?;
            and_then();
            page.waiting.remove(&id).map(|(_, waiting)| waiting)
        };
        take().or_else(|| self.inherit().then(take)?)
    }

    /// Removes the failures that wait under `id`. If there are none the entry stays, since an owner that
    /// finds it gone has to assume that there were some.
    pub(crate) fn take_failures(&self, id: IncidentId) -> Option<Merged> {
        let mut page = self.page(id)?;
        page.waiting.get(&id)?.1.failures.kind()?;
        page.waiting.remove(&id).map(|(_, waiting)| waiting.failures)
    }

    /// Removes the panic that waits under `id`, if it began at least `age` ago.
    pub(crate) fn take_panic(&self, id: IncidentId, age: Duration) -> Option<Report> {
        let mut page = self.page(id)?;
        let (_, waiting) = page.waiting.get_mut(&id)?;
        waiting.panic.take_if(|(_, since)| since.elapsed() >= age).map(|(report, _)| report)
    }

    /// The ids under which something waits, oldest first.
    pub(crate) fn waiting(&self) -> Vec<IncidentId> {
        let mut all = Vec::new();
        for page in self.pages() {
            let has_any =
                |waiting: &Waiting| waiting.failures.kind().is_some() || waiting.panic.is_some();
            let entries = page.waiting.iter().filter(|(_, (_, waiting))| has_any(waiting));
            all.extend(entries.map(|(&id, &(order, _))| (order, id)));
        }
        all.sort_unstable_by_key(|&(order, _)| order);
        all.into_iter().map(|(_, id)| id).collect()
    }

    /// Makes this process answer for all that waits: its own failures, which its children then leave
    /// alone, and those of an ancestor that is gone.
    pub(crate) fn answer_for_all(&self) {
        if let Some(heir) = self.heir.get() {
            heir.claim();
        }
        self.inherit();
    }

    /// Takes over what waited in a process that forked this one and then left without reporting it.
    fn inherit(&self) -> bool {
        let mut has_inherited = false;
        for (pid, ancestor) in LEDGER.inherited() {
            let pages =
                || ancestor.pages.iter().filter_map(|page| lock_within(&page.0, Duration::ZERO));
            if pages().any(|page| !page.waiting.is_empty())
                && ancestor.heir.get().is_some_and(|heir| heir.succeeds(pid))
            {
                let all: Vec<_> =
                    pages().flat_map(|mut page| std::mem::take(&mut page.waiting)).collect();
                for (id, (_, waiting)) in all {
                    // If this process has added to the same holder, both must be kept.
                    let is_taken = self.page(id).is_some_and(|page| page.waiting.contains_key(&id));
                    self.wait(if is_taken { IncidentId::random() } else { id }, true, |place| {
                        *place = waiting
                    });
                }
                has_inherited = true;
            }
        }
        has_inherited
    }

    /// Opens the incident of `letter`, and returns false if its id has been used.
    #[inline]
    pub(crate) fn enter(&self, letter: &Arc<Letter>, may_pass: bool) -> bool {
        let Some(mut page) = self.admit(letter.id, may_pass) else { return true };
        let Entry::Vacant(place) = page.sent.entry(letter.id) else { return false };
        place.insert(Sent { letter: Some(letter.clone()), ..Sent::default() });
        true
    }

    /// The incidents that are open.
    pub(crate) fn letters(&self) -> Vec<Arc<Letter>> {
        let mut all = Vec::new();
        for page in self.pages() {
            all.extend(page.sent.values().filter_map(|sent| sent.letter.clone()));
        }
        all
    }

    /// Whether a sink has the incident of `letter`, which is still open.
    #[allow(dead_code, reason = "only some builds have a crash handler")]
    pub(crate) fn is_held(&self, letter: &Letter) -> bool {
        self.change(letter.id, false, |sent| sent.holders + letter.accepted.load(SeqCst) > 0)
            == Some(true)
    }

    /// Ends a dispatch. What is owed is printed by `print`, and until then the incident stays open.
    #[inline]
    pub(crate) fn close(&self, letter: &Letter, print: impl FnOnce(&Incident, Owed)) {
        let settle = |sent: &mut Sent| {
            let open = sent.letter.take()?;
            sent.holders += letter.accepted.swap(0, SeqCst);
            sent.has_failed |= letter.has_failed.load(SeqCst);
            let owed = Some(sent.owed(letter.incident.get()?.fatal))
                .filter(|owed| *owed != Owed::Nothing)?;
            sent.letter = Some(open);
            Some(owed)
        };
        // Without its page, a loss is worse than a repeat.
        let blind = || letter.has_failed.load(SeqCst).then_some(Owed::Report);
        let owed = self.change(letter.id, false, settle).unwrap_or_else(blind);
        if let Some((incident, owed)) = letter.incident.get().zip(owed) {
            print(incident, owed);
            self.change(letter.id, false, |sent| sent.letter = None);
        }
    }

    /// Takes a sink's news of `incident`.
    pub(crate) fn note(&self, incident: &Incident, news: News) -> Owed {
        let is_lost = matches!(news, News::Lost | News::Off);
        let owed = self.change(incident.id, is_lost, |sent| {
            match news {
                News::Counted => sent.is_counted = true,
                News::Logged => sent.unsure += 1,
                News::LeftOut | News::Lost | News::Off => sent.holders -= 1,
            }
            sent.has_failed |= is_lost;
            sent.owed(incident.fatal)
        });
        owed.unwrap_or(if is_lost { Owed::Report } else { Owed::Nothing })
    }

    /// What stderr is owed of an incident that has turned out to set the exit status.
    pub(crate) fn owed_as_last(&self, id: IncidentId) -> Owed {
        self.change(id, false, |sent| sent.owed(true)).unwrap_or(Owed::Nothing)
    }

    /// Counts a copy that is kept for later, or with `false`, one that no longer is.
    pub(crate) fn keep(&self, id: IncidentId, is_kept: bool) {
        self.change(id, false, |sent| {
            sent.copies = sent.copies.saturating_add_signed(if is_kept { 1 } else { -1 })
        });
    }

    /// Whether someone who reads stderr has seen what this incident says.
    pub(crate) fn has_shown(&self, id: IncidentId) -> bool {
        self.change(id, false, |sent| sent.stderr != Stderr::Lacks && !sent.is_counted)
            == Some(true)
    }

    /// Changes `from` to `to`, and returns what stderr's state was.
    #[inline]
    pub(crate) fn mark(&self, id: IncidentId, from: Stderr, to: Stderr) -> Stderr {
        let mark = |sent: &mut Sent| {
            if sent.stderr == from { std::mem::replace(&mut sent.stderr, to) } else { sent.stderr }
        };
        self.change(id, false, mark).unwrap_or_default()
    }

    /// Changes the entry of a reported incident. One that is unknown gets an entry only if it `must`.
    #[inline]
    fn change<T>(
        &self,
        id: IncidentId,
        must: bool,
        change: impl FnOnce(&mut Sent) -> T,
    ) -> Option<T> {
        let mut page = self.page(id)?;
        let Entries { sent: all, settled, .. } = &mut *page;
        let (was_settled, sent) = match all.get_mut(&id) {
            Some(sent) => (sent.is_settled(), sent),
            None => (!must.then_some(true)?, all.entry(id).or_default()),
        };
        let output = change(sent);
        if sent.is_settled() && !was_settled {
            settled.push_back(id);
            if settled.len() > config::REMEMBERED / PAGES
                && let Some(oldest) = settled.pop_front()
                && let Some(sent) = all.remove(&oldest).filter(|sent| !sent.is_settled())
            {
                all.insert(oldest, sent);
            }
        }
        Some(output)
    }
}

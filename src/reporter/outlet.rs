//! Calling one sink, which may fail, panic, stall or report.

use std::{
    cell::{Cell, RefCell},
    io,
    mem::ManuallyDrop,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, AtomicU64, Ordering::SeqCst},
    },
    time::Duration,
};

use lastword_sinks::{Format, Incident, Sink, host, host::clock::Instant};

use super::{helper::Job, ledger::Letter};
use crate::{
    capture::{contain::contain, text},
    config,
    describe::redact::Secrets,
    sys,
};

/// What a thread is doing for the reporter. It has no destructor, so it works until the thread's end.
pub(super) struct Role {
    /// One bit for each sink that it is inside. A report made there skips them.
    pub(super) inside: Cell<u64>,
    /// The incident that it is dispatching.
    pub(super) letter: RefCell<Option<Arc<Letter>>>,
    /// Whether it is ending the process.
    pub(super) is_ending: Cell<bool>,
}

thread_local! {
    pub(super) static ROLE: ManuallyDrop<Role> = const {
        ManuallyDrop::new(Role { inside: Cell::new(0), letter: RefCell::new(None), is_ending: Cell::new(false) })
    };
}

impl Role {
    /// Whether the end of the process depends on this thread, so that it must not be held back.
    pub(super) fn may_pass(&self) -> bool {
        self.is_ending.get() || self.inside.get() != 0 || self.letter.borrow().is_some()
    }
}

/// Where a sink's method runs.
#[derive(Clone, Copy)]
pub(crate) enum Way<'a> {
    /// On this thread.
    Here,
    /// On a helper thread under a deadline, if it could run code of the program's.
    Guarded,
    /// As one step of a crash report. This runs the step, and says whether it finished.
    #[allow(dead_code, reason = "only some builds have a crash handler")]
    Stepped(&'a dyn Fn(&mut dyn FnMut()) -> bool),
}

/// A sink, and what is known of it.
pub(crate) struct Outlet {
    pub(crate) name: String,
    sink: Box<dyn Sink>,
    pub(crate) format: Option<Format>,
    /// Whether it may keep an incident until it is flushed.
    pub(crate) may_buffer: bool,
    /// Whether it could run code of the program's.
    pub(crate) is_foreign: bool,
    pub(super) bit: u64,
    has_said_failure: AtomicBool,
    /// Incidents lost since the count was last said.
    lost: AtomicU64,
    /// The last call that missed its deadline. Until it returns, the sink is not waited for again.
    late: Mutex<Option<Job>>,
}

impl Outlet {
    pub(crate) fn new(
        name: String,
        sink: Box<dyn Sink>,
        may_buffer: bool,
        is_foreign: bool,
    ) -> Self {
        let (format, (has_said_failure, lost, late)) = (sink.stderr_format(), Default::default());
        Self { name, sink, format, may_buffer, is_foreign, bit: 0, has_said_failure, lost, late }
    }

    /// Gives the sink `incident`, which is that of `letter` or a copy for this sink.
    #[inline]
    pub(super) fn emit(&'static self, letter: &Arc<Letter>, incident: &Incident, way: Way<'_>) {
        let mut is_lost = true;
        match way {
            Way::Guarded if self.is_foreign => {
                is_lost = self.emit_guarded(letter.clone(), incident.clone())
            }
            Way::Here | Way::Guarded => is_lost = self.emit_here(letter, incident),
            Way::Stepped(step) => _ = step(&mut || is_lost = self.emit_here(letter, incident)),
        }
        if is_lost {
            letter.has_failed.store(true, SeqCst);
            self.lost.fetch_add(1, SeqCst);
        }
    }

    /// Returns whether the sink has lost it. One that is off has not, but does not have it either.
    #[inline]
    fn emit_here(&self, letter: &Letter, incident: &Incident) -> bool {
        match self.enter(letter.skips, || self.sink.emit(incident)) {
            Ok(()) => _ = letter.accepted.fetch_add(1, SeqCst),
            Err(error) if host::is_off(&error) => letter.has_failed.store(true, SeqCst),
            Err(error) => {
                self.say_failure("take an incident", &error);
                return true;
            }
        }
        false
    }

    /// The same on a helper thread, where a call that misses its deadline has lost it too.
    fn emit_guarded(&'static self, letter: Arc<Letter>, incident: Incident) -> bool {
        let mut patience = config::get().flush_timeout.max(config::GRACE);
        if self.format == Some(Format::Text) && !incident.backtrace.is_empty() {
            patience = patience.max(config::TERMINAL);
        }
        let is_lost = Arc::new(AtomicBool::new(true));
        let shared = is_lost.clone();
        let emit = move || {
            ROLE.with(|role| role.letter.replace(Some(letter.clone())));
            shared.store(self.emit_here(&letter, &incident), SeqCst);
            ROLE.with(|role| role.letter.take());
        };
        let job = (!self.is_stuck(Duration::ZERO)).then(|| Job::start(emit));
        !job.is_some_and(|job| self.wait(job, "take an incident", Instant::now() + patience))
            || is_lost.load(SeqCst)
    }

    /// Flushes the sink on this thread, unless it is inside it, and returns whether all has arrived.
    pub(crate) fn flush(&self, timeout: Duration) -> bool {
        let flush = || self.enter(0, || self.sink.flush(timeout - timeout / 10));
        ROLE.with(|role| role.inside.get()) & self.bit == 0
            && flush().inspect_err(|error| self.say_failure("flush", error)).is_ok()
    }

    /// Whether a call that missed its deadline is still going after `patience`.
    pub(super) fn is_stuck(&self, patience: Duration) -> bool {
        let late = host::lock_within(&self.late, patience);
        late.is_some_and(|late| late.as_ref().is_some_and(|job| !job.finishes_in(patience)))
    }

    /// Whether `job` finishes in time. A sink that waits for stderr's reader is not to blame, and the
    /// stream bounds that wait itself.
    pub(super) fn wait(&self, job: Job, action: &str, deadline: Instant) -> bool {
        let mut timeout = deadline.saturating_duration_since(Instant::now());
        loop {
            let was_waiting = || self.format.is_some() && host::is_writing_stderr();
            let is_excused = was_waiting();
            if job.finishes_in(timeout) {
                return true;
            }
            if !(is_excused || was_waiting()) || sys::termination::has_come() {
                break;
            }
            timeout = config::GRACE;
        }
        self.say_failure(action, &io::Error::other("it did not return in time"));
        if let Some(mut late) = host::lock_within(&self.late, config::GRACE) {
            *late = Some(job);
        }
        false
    }

    /// Says how many incidents the sink has lost, unless that is one, which has been said.
    pub(super) fn say_losses(&self) {
        let lost = self.lost.swap(0, SeqCst);
        if lost > u64::from(self.has_said_failure.load(SeqCst)) {
            host::notice(&format!(
                "sink `{}` lost {lost} incident{}",
                self.name,
                if lost == 1 { "" } else { "s" }
            ));
        }
    }

    #[inline]
    fn enter(&self, also: u64, call: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
        let outer = ROLE.with(|role| role.inside.replace(role.inside.get() | also | self.bit));
        let result = contain(call);
        ROLE.with(|role| role.inside.set(outer));
        result.unwrap_or_else(|panic| Err(io::Error::other(format!("it panicked: {panic}"))))
    }

    /// Says the first failure of this sink that stderr will take.
    #[cold]
    fn say_failure(&self, action: &str, error: &io::Error) {
        if !self.has_said_failure.swap(true, SeqCst)
            && !say(&format!("sink `{}` failed to {action}: {error}", self.name))
        {
            self.has_said_failure.store(false, SeqCst);
        }
    }
}

/// Writes a notice that quotes a sink's error, bounded and redacted, and returns whether it could.
pub(super) fn say(words: &str) -> bool {
    let notice = text::shortened(words, config::FIELD);
    host::notice(&Secrets::default().scrubbed(&notice).unwrap_or(notice))
}

//! Reports that leave the program through `{:?}`.
//!
//! `unwrap` formats a report into a panic's message, and a plain `main` hands its report to std, which
//! formats and drops it. Neither passes the reporter, so the last one formatted is kept for it. At the
//! exit, the stack on which it was formatted tells whether that was std's doing.

use std::{
    cell::Cell,
    sync::{
        Mutex, OnceLock,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    thread,
};

use lastword_sinks::{Format, Incident, Kind, host::PerProcess};

use super::enclosing::{self, Enclosing};
use crate::{
    capture::{
        contain::{contain, on_main_thread},
        hook,
        stack::Backtrace,
    },
    config,
    describe::{Draft, fingerprint},
    reporter::{self, dispatch, ledger::ledger},
    sys,
};

struct PlainMain {
    /// Set once `run` has been called, which shows that `main` is not a plain one.
    is_ruled_out: AtomicBool,
    /// A stack from inside `main`, where the exit status will not be known.
    inside: OnceLock<Backtrace>,
    last: PerProcess<Mutex<Option<(Incident, Backtrace)>>>,
}

static MAIN: PlainMain = PlainMain {
    is_ruled_out: AtomicBool::new(false),
    inside: OnceLock::new(),
    last: PerProcess::new(),
};

thread_local! {
    static IN_PANIC: Cell<Option<(Draft, String)>> = const { Cell::new(None) };
}

/// Has the exit look for `main`'s error.
pub(crate) fn install() {
    if !sys::TELLS_STATUS && is_possible() && on_main_thread() {
        MAIN.inside.get_or_init(Backtrace::capture);
    }
    sys::on_exit::<PlainMain>();
}

pub(crate) fn rule_out() {
    MAIN.is_ruled_out.store(true, Relaxed);
}

fn is_possible() -> bool {
    config::installed().is_some_and(|config| !config.is_test) && !MAIN.is_ruled_out.load(Relaxed)
}

/// Called with each report that `{:?}` has written as `text`.
#[inline]
pub(crate) fn remember(draft: Draft, text: String) {
    if thread::panicking() {
        let _ = IN_PANIC.try_with(|slot| slot.set(Some((draft, text))));
    // No exit handler's `{:?}` may displace `main`'s error. `at_exit` work runs in a scope, and glibc has
    // destroyed the thread-local before any other.
    } else if is_possible()
        && on_main_thread()
        && enclosing::get() == Enclosing::Nothing
        && IN_PANIC.try_with(|_| ()).is_ok()
    {
        // Std's text and status may be all that is called for.
        let matters = dispatch::status_of(&draft.incident, true) != 1
            || dispatch::sinks().outlets.iter().any(|outlet| outlet.format != Some(Format::Text));
        *MAIN.last.lock() =
            matters.then(Backtrace::capture_shallow).flatten().map(|stack| (draft.incident, stack));
    }
}

/// If a panic's `message` ends in a report, what comes before it, and the report.
pub(crate) fn split_panic(message: &str) -> Option<(&str, Draft)> {
    let (draft, text) = IN_PANIC.try_with(Cell::take).ok()??;
    Some((message.strip_suffix(&text)?.trim_end_matches([':', ' ']), draft))
}

impl sys::ExitHandler for PlainMain {
    fn run(status: Option<i32>) -> Option<i32> {
        let report = || {
            let incident =
                returned(status).or_else(|| unseen(status)).or_else(|| resumed(status))?;
            let is_certain = !incident.inferred;
            // A guess must not turn a failure into a success.
            Some(reporter::deliver_shown(incident).into())
                .filter(|&status| is_certain || status != 0)
        };
        is_possible().then(|| contain(report).ok())??
    }
}

/// The error that `main` returned, given the exit status if it is known.
fn returned(status: Option<i32>) -> Option<Incident> {
    let (mut incident, stack) =
        MAIN.last.lock().take().filter(|_| status.is_none_or(|s| s == 1))?;
    let is_after_main = stack.is_after_main();
    incident.inferred = is_after_main.is_none();
    let seems_so = || MAIN.inside.get().is_some_and(|inside| stack.seems_after_main(inside));
    is_after_main.unwrap_or_else(|| status.is_some() || seems_so()).then_some(incident)
}

/// All that can be said where `main`'s error would go by unseen: under another crate's eyre handler, or
/// when std cannot write to stderr and so never formats it.
fn unseen(status: Option<i32>) -> Option<Incident> {
    let fate = match status {
        Some(1) if sys::stderr_is_broken() => "could not be written to stderr",
        Some(1) if hook::is_foreign() => "is only on stderr",
        _ => return None,
    };
    Some(inferred(
        Kind::Error,
        format!("the program exited with status 1, and any error that `main` returned {fate}"),
    ))
}

/// A panic that was caught, or was another thread's, has been resumed and has ended `main`.
fn resumed(status: Option<i32>) -> Option<Incident> {
    let is_unexplained = status == Some(101) && !ledger().panics.has_fatal();
    let last = ledger().panics.take(|_| is_unexplained)?;
    let mut incident =
        inferred(Kind::Panic, "an earlier panic was resumed, and ended the program".into());
    (incident.follows, incident.location) = (Some(last.earlier.id), last.location);
    Some(incident)
}

fn inferred(kind: Kind, message: String) -> Incident {
    let mut incident = Incident::new(kind, message);
    incident.fingerprint = fingerprint::of_names(&[&incident.message], 0);
    incident.inferred = true;
    incident
}

//! A panic's payload as a report.

use std::{any::Any, error::Error, fmt, sync::Arc};

use eyre::Report;
use lastword_sinks::{
    Format, Kind, Location,
    host::{panic_message, paths},
};

use crate::{
    capture::{contain, context::Context, hook, stack::Backtrace, text},
    catch::plain_main,
    config, describe, reporter,
    reporter::{dispatch, diverted, outlet::Way, panics},
};

/// The error inside a panic's report.
struct Panic(String);

/// It is no type of the program's, so it names none.
impl fmt::Debug for Panic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl fmt::Display for Panic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl Error for Panic {}

/// The report of a panic that is starting, with this thread's spans and stack.
pub(super) fn starting(
    payload: &(dyn Any + Send),
    location: Option<&std::panic::Location<'_>>,
) -> Report {
    Context::change(of(payload), |context| {
        let is_for_machines =
            || dispatch::sinks().outlets.iter().any(|it| it.format != Some(Format::Text));
        if config::get().panic_backtraces || diverted::current().is_some() || is_for_machines() {
            context.backtrace = Backtrace::capture();
        }
        describe::recent::remember_panic(panic_message(payload), &context.spans);
        context.thread = contain::thread();
        let notes = context.notes_mut();
        notes.panic = Some(panics::gist(panic_message(payload)));
        notes.location = location.filter(|at| !paths::is_in_std(at.file())).map(|at| Location {
            file: paths::shortened(at.file()).to_owned().into(),
            line: at.line(),
            column: at.column(),
        });
    })
}

/// The report of a payload. It has no place and no stack, since it may have been caught far away.
pub(super) fn of(payload: &(dyn Any + Send)) -> Report {
    let whole = panic_message(payload);
    let thrown = payload.downcast_ref().map(|report| ("panicked", describe::report(report)));
    let (message, unwrapped) = thrown.or_else(|| plain_main::split_panic(whole)).unzip();
    let message =
        message.map_or(whole, |message| if message.is_empty() { "panicked" } else { message });
    hook::claim();
    Context::change(Report::new(Panic(text::shortened(message, config::TEXT))), |context| {
        (context.origin, context.backtrace) = (None, Backtrace::default());
        let notes = context.notes_mut();
        notes.kind = Some(Kind::Panic);
        notes.unwrapped = unwrapped.map(|cause| Arc::new(cause) as _);
    })
}

/// Reports a panic that no scope is going to return.
pub(crate) fn deliver(report: Report, fatal: bool) {
    reporter::deliver(report, fatal, Way::Guarded);
}

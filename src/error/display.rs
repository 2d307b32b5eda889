//! How a report shows itself through `{}` and `{:?}`.

use std::{
    error::Error,
    fmt::{self, Display, Formatter, Write},
};

use eyre::EyreHandler;
use lastword_sinks::{IncidentId, host};

use crate::{
    capture::context::{Context, Place, chain::Chain, offer},
    catch::plain_main,
    describe,
    describe::{Draft, redact::Secrets},
    reporter::people,
};

impl EyreHandler for Context {
    /// The whole report as plain text, bounded and redacted.
    fn debug(&self, error: &(dyn Error + 'static), f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if offer::to_probe(self) || to_logged_event(self, error) {
            return Ok(());
        }
        let mut draft = Draft::of(error, Some(self), IncidentId::random());
        draft.scrub();
        let mut plain = String::with_capacity(1000 + 100 * draft.incident.backtrace.len());
        host::plain(
            people::for_debug(&draft.incident).as_ref().unwrap_or(&draft.incident),
            &mut plain,
        );
        let written = f.write_str(&plain);
        plain_main::remember(draft, plain);
        written
    }

    /// The message, or with `{:#}` the chain.
    fn display(&self, error: &(dyn Error + 'static), f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if to_logged_event(self, error) {
            return Ok(());
        }
        let message: &dyn fmt::Display = if f.alternate() { &Chain::of(error) } else { &error };
        with_context(self, f, message)
    }

    fn track_caller(&mut self, location: Place) {
        self.origin = Some(location);
    }
}

/// Describes the report for a log event that is becoming an incident, if that is who formats it.
fn to_logged_event(context: &Context, error: &(dyn Error + 'static)) -> bool {
    offer::to_whole(|| {
        let (logged, mut context) = (context.logged(), context.clone());
        context.visit();
        Box::new((Draft::of(error, Some(&context), IncidentId::random()), logged))
    })
}

/// Displays `message` for an error that has this context.
///
/// The reporter is offered the context, and redacts for itself. For anyone else the secrets of the
/// spans are removed here, because nothing would know them once the error is a string.
pub(super) fn with_context(
    context: &Context,
    f: &mut Formatter<'_>,
    message: &dyn Display,
) -> fmt::Result {
    if let Some(written) = offer::with_display(context, f, message) {
        return written;
    }
    let mut secrets = Secrets::default();
    for spans in context.visited().iter().chain([&context.spans]) {
        describe::spans::learn_secrets(spans, &mut secrets);
    }
    if !secrets.any() {
        return write!(f, "{message}");
    }
    let mut raw = String::new();
    write!(raw, "{message}")?;
    f.write_str(&secrets.without_repetitions(&raw).unwrap_or(raw))
}

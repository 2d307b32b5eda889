//! Log events on their way to stderr, to the program's logger, or into an incident.

use std::{error::Error, fmt};

use lastword_sinks::{
    Cause, Cut, Help, HelpKind, Incident, IncidentId, Kind, Location, Text, Value,
    host::{self, Log, paths},
};
use tracing::{
    Event,
    field::{Field, Visit},
};
use tracing_log::{AsLog, NormalizeEvent, log};

use super::{
    dispatch,
    outlet::{ROLE, Way},
};
use crate::{
    capture::{
        context::{Context, logged::LoggedReport, offer},
        spans::{Logged, Snapshot},
        subscriber::Target,
    },
    describe::{Draft, events, recent, redact::Secrets, spans},
};

/// Shows `logged`, which happened in these spans, without its secrets.
pub(crate) fn print(logged: &Logged, snapshot: &Snapshot, target: Target) {
    let mut secrets = Secrets::default();
    let mut spans = spans::show(snapshot, &mut secrets, &mut Cut::default());
    let mut event = events::event(logged, &mut secrets);
    recent::learn_secrets(&mut secrets, Some(snapshot));
    if secrets.any() {
        secrets.scrub(&mut event.message);
        for span in &mut spans {
            secrets.scrub_span(span);
        }
        for (_, value) in &mut event.fields {
            secrets.scrub_value(value);
        }
    }
    let (metadata, message, fields) = (logged.metadata, &*event.message, &*event.fields);
    match target {
        Target::Stderr => {
            let (time, level) = (logged.time, metadata.level().as_str());
            host::log(&Log { time, level, target: &event.target, message, fields, spans: &spans });
        }
        Target::Logger => log::logger().log(
            &log::Record::builder()
                .metadata(metadata.as_log())
                .module_path_static(metadata.module_path())
                .file_static(metadata.file())
                .line(metadata.line())
                .args(format_args!("{}", Line(message, fields)))
                .build(),
        ),
    }
}

/// A message and its fields, in the form that tracing gives a logger.
struct Line<'a>(&'a str, &'a [(Text, Value)]);

impl fmt::Display for Line<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)?;
        for (i, (name, value)) in self.1.iter().enumerate() {
            let space = if i == 0 && self.0.is_empty() { "" } else { " " };
            match value {
                Value::Text(text) => write!(f, "{space}{name}={text:?}")?,
                _ => write!(f, "{space}{name}={value}")?,
            }
        }
        Ok(())
    }
}

/// Makes an incident of `event`, which happened in these spans, and returns the event if it did.
///
/// What is logged on the way to the sinks is not reported, or a sink that logs would feed itself.
pub(crate) fn report(event: &Event<'_>, spans: Snapshot) -> Option<Logged> {
    if ROLE.with(|role| role.inside.get() != 0 || role.letter.borrow().is_some()) {
        return None;
    }
    let logged = Logged::in_full(event);
    let mut error = FirstError { id: IncidentId::random(), spans, found: None, was_logged: false };
    event.record(&mut error);
    // `#[instrument(err)]` logs one report at each level that it passes, and says nothing else.
    if error.was_logged && event.fields().count() == 1 {
        return Some(logged);
    }
    dispatch::send_with(error.id, false, false, Way::Here, |_| describe(event, &logged, error));
    super::after_sending();
    Some(logged)
}

/// The chain is the event's message, and then its error. Its other fields become a note.
fn describe(event: &Event<'_>, logged: &Logged, mut error: FirstError) -> Incident {
    let (name, mut draft) = error.found.take().unwrap_or_else(|| {
        let mut draft = error.draft(&fmt::Error);
        draft.incident.chain.clear();
        ("error", draft)
    });
    let Draft { incident, secrets } = &mut draft;
    let (mut said, causes) = (events::event(logged, secrets), incident.chain.len());
    if let Some(text) = events::take(&mut said.fields, name).filter(|_| causes == 0) {
        incident.chain.push(Cause::new(text));
    }

    // A record of the `log` crate has its place in fields. No event has a column.
    let of_record = event.normalized_metadata();
    let metadata = of_record.as_ref().unwrap_or(event.metadata());
    let place = metadata.file().zip(metadata.line());
    let place = place.map(|(file, line)| Location {
        file: paths::shortened(file).to_owned().into(),
        line,
        column: 1,
    });
    if !said.message.is_empty() || incident.chain.is_empty() {
        let message = if said.message.is_empty() { said.target } else { said.message };
        incident.chain.insert(0, Cause::new(message));
        incident.chain[0].location = place.clone();
        // The event says more than that the program stopped as expected.
        incident.kind = if incident.kind == Kind::Benign { Kind::Error } else { incident.kind };
    }
    incident.location = incident.location.take().or(place);

    for (_, value) in &mut said.fields {
        secrets.scrub_value(value);
    }
    let (note, added) = (Line("", &said.fields).to_string(), incident.chain.len() - causes);
    if added > 0 {
        events::regroup(&mut draft, added, &note);
    }
    if !note.is_empty() {
        draft.incident.help.push(Help { kind: HelpKind::Note, text: note.into() });
    }
    dispatch::link_panics(&mut draft);
    draft.finish()
}

/// Describes the first field that is an error, or is named so and is a report.
struct FirstError {
    id: IncidentId,
    spans: Snapshot,
    found: Option<(&'static str, Draft)>,
    /// Whether it is a report that an earlier event has made an incident of.
    was_logged: bool,
}

impl FirstError {
    fn draft(&self, error: &(dyn Error + 'static)) -> Draft {
        let mut context = Context::capture(error);
        context.spans = self.spans.clone();
        Draft::of(error, Some(&context), self.id)
    }
}

impl Visit for FirstError {
    fn record_error(&mut self, field: &Field, error: &(dyn Error + 'static)) {
        if self.found.is_none() {
            self.found = Some((field.name(), self.draft(error)));
        }
    }

    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        if self.found.is_none() && field.name() == "error" {
            let whole =
                offer::whole(value).and_then(|it| it.downcast::<(Draft, LoggedReport)>().ok());
            if let Some((mut draft, logged)) = whole.map(|whole| *whole) {
                if let Some((first, has_news)) = logged.note(self.id) {
                    (draft.incident.follows, self.was_logged) = (Some(first), !has_news);
                }
                self.found = Some((field.name(), draft));
            }
        }
    }
}

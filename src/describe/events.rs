//! Captured log events, as sinks take them.

use lastword_sinks::{Cause, Cut, Event, Text, Value, host::CUT};

use super::{Draft, fingerprint::Fingerprint, redact::Secrets, spans, wording::Wording};
use crate::capture::spans::{Logged, Snapshot};

/// The events that came before a failure in these spans, oldest first. `secrets` learns from them, and
/// from the spans that they were in, which may have closed long before.
#[inline]
pub(crate) fn show(snapshot: &Snapshot, secrets: &mut Secrets, cut: &mut Cut) -> Vec<Event> {
    let (mut events, mut taught) = (Vec::new(), Snapshot::default());
    for logged in snapshot.events() {
        let around = logged.spans();
        if !snapshot.includes(&around) && !taught.includes(&around) {
            spans::learn_secrets(&around, secrets);
            taught = around;
        }
        let event = event(logged, secrets);
        cut.texts += u64::from(event.message.ends_with(CUT)) + spans::count_cut(&event.fields);
        events.push(event);
    }
    events
}

/// One event. Its secret fields are hidden, and `secrets` learns what must still be removed from it.
pub(crate) fn event(logged: &Logged, secrets: &mut Secrets) -> Event {
    let (level, target) = (logged.metadata.level().as_str(), logged.metadata.target());
    let mut event = Event::new(logged.time, level, target, "");
    event.fields = spans::values(&logged.fields, secrets);
    event.message = take(&mut event.fields, "message").unwrap_or_default();
    // A record of the `log` crate has its target and its place in fields.
    if let Some(target) = take(&mut event.fields, "log.target") {
        event.target = target;
        event.fields.retain(|(name, _)| !name.starts_with("log."));
    }
    event
}

/// Adds the first `links` of the chain, which a log event has put there, to the fingerprint. The values
/// that are quoted in `fields` do not count.
pub(crate) fn regroup(Draft { incident, secrets }: &mut Draft, links: usize, fields: &str) {
    let (mut fingerprint, wording) =
        (Fingerprint(incident.fingerprint), Wording::Free(fields.into()));
    for Cause { message, .. } in &incident.chain[..links] {
        fingerprint.wording(
            incident,
            secrets.scrubbed(message).as_deref().unwrap_or(message),
            &wording,
        );
    }
    incident.fingerprint = fingerprint.finish(incident);
}

/// Removes a field, and returns it as text.
pub(crate) fn take(fields: &mut Vec<(Text, Value)>, name: &str) -> Option<Text> {
    match fields.remove(fields.iter().position(|(known, _)| known == name)?).1 {
        Value::Text(text) => Some(text),
        other => Some(other.to_string().into()),
    }
}

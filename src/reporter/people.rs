//! What people are shown of an incident, where that is less than machines get.

use lastword_sinks::{Incident, IncidentId, Kind};

use super::{ledger::ledger, panics};
use crate::{config, describe::one_line};

/// The copy of `incident` for stderr's text, unless it would be the same. It has a stack only if one was
/// asked for, and does not repeat what stderr has shown of a failure that it follows.
pub(crate) fn for_stderr(incident: &Incident) -> Option<Incident> {
    changed(incident, |id| ledger().has_shown(id))
}

/// The same for `{:?}`, whose text may go anywhere, and so says it all.
pub(crate) fn for_debug(incident: &Incident) -> Option<Incident> {
    changed(incident, |_| false)
}

#[inline]
fn changed(incident: &Incident, was_shown: fn(IncidentId) -> bool) -> Option<Incident> {
    let mut copy = differs(incident).then(|| incident.clone())?;
    change(&mut copy, was_shown);
    Some(copy)
}

fn differs(incident: &Incident) -> bool {
    incident.follows.is_some() || hides_stack(incident) || incident.related.iter().any(differs)
}

fn hides_stack(incident: &Incident) -> bool {
    let config = config::get();
    !incident.backtrace.is_empty()
        && match incident.kind {
            Kind::Crash => false,
            Kind::Panic => !config.panic_backtraces,
            _ => config.error_backtraces != Some(true),
        }
}

fn change(incident: &mut Incident, was_shown: fn(IncidentId) -> bool) {
    if hides_stack(incident) {
        (incident.backtrace, incident.cut.backtrace) = Default::default();
    }
    if incident.follows.is_some_and(was_shown)
        && let Some(root) = incident.chain.last_mut()
    {
        let repeated = panics::repeated_in(&root.message);
        if !repeated.is_empty() {
            root.message.to_mut().replace_range(repeated, "[reported above]");
            incident.message = one_line(&incident.chain);
        }
    }
    for related in &mut incident.related {
        change(related, was_shown);
    }
}

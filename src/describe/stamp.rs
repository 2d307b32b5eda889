//! What an incident gains by being reported: a time and a source. `{:?}` needs neither.

use std::{thread::Thread, time::SystemTime};

use lastword_sinks::{Incident, IncidentId, Text, host, host::clock};

use super::redact::Secrets;
use crate::config;

pub(crate) fn stamp(incident: &mut Incident, id: IncidentId, fatal: bool) {
    incident.service = Some(config::get().service.clone());
    incident.tags.clone_from(&config::get().tags);
    incident.host.clone_from(&config::get().host);
    incident.pid = cfg!(not(target_family = "wasm")).then(host::process_id);
    if incident.thread.is_none() {
        incident.thread = crate::capture::contain::thread().as_ref().map(thread_name);
    }
    stamp_tree(incident, id, clock::now(), fatal);
}

fn stamp_tree(incident: &mut Incident, id: IncidentId, time: SystemTime, fatal: bool) {
    (incident.id, incident.time, incident.fatal) = (id, time, fatal);
    for related in &mut incident.related {
        related.thread = related.thread.take().or_else(|| incident.thread.clone());
        stamp_tree(related, id, time, fatal);
    }
}

pub(super) fn thread_name(thread: &Thread) -> Text {
    match thread.name() {
        Some("main") => "main".into(),
        Some(name) => Secrets::default().scrubbed(name).unwrap_or_else(|| name.into()).into(),
        None => format!("{:?}", thread.id()).into(),
    }
}

//! What log events have made of a report. They only borrow it, so this changes through `&`.

use std::sync::{
    Arc, OnceLock,
    atomic::{AtomicU64, Ordering::Relaxed},
};

use lastword_sinks::IncidentId;

use super::Context;

#[derive(Default)]
pub(super) struct History {
    /// The first incident.
    id: OnceLock<IncidentId>,
    /// How many failures the report stood for at the last.
    count: AtomicU64,
}

/// A report's history, and how many failures it stands for now.
pub(crate) struct LoggedReport(Arc<History>, u64);

impl Context {
    pub(crate) fn logged(&self) -> LoggedReport {
        let count = 1 + self.notes().map_or(0, |notes| notes.related.count());
        LoggedReport(self.history.get_or_init(Box::default).clone(), count)
    }

    /// The incident that a log event has made of the report, which any later one follows.
    pub(crate) fn logged_as(&self) -> Option<IncidentId> {
        self.history.get()?.id.get().copied()
    }
}

impl LoggedReport {
    /// Notes that a log event makes the incident `id` of the report. If an earlier one has, returns the
    /// first incident, and whether the report has gained a failure since the last.
    pub(crate) fn note(&self, id: IncidentId) -> Option<(IncidentId, bool)> {
        let Self(history, count) = self;
        let (first, before) = (*history.id.get_or_init(|| id), history.count.swap(*count, Relaxed));
        (first != id).then_some((first, before != *count))
    }
}

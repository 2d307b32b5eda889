//! What log events have made of a report. They only borrow it, so this changes through `&`.

use std::sync::{
    Arc, OnceLock,
    atomic::{AtomicU64, Ordering::Relaxed},
};

use lastword_sinks::IncidentId;

use super::Context;
use crate::capture::spans;

#[derive(Default)]
pub(super) struct History {
    /// The first incident.
    id: OnceLock<IncidentId>,
    /// How many failures the report stood for at the last.
    count: AtomicU64,
}

/// A report that a log event has just formatted.
pub(crate) struct LoggedReport {
    history: Arc<History>,
    /// How many failures it stands for now.
    count: u64,
    /// Whether that was in one of the spans in which it was made, and not in another request's.
    is_on_its_way_up: bool,
}

impl Context {
    pub(crate) fn logged(&self) -> LoggedReport {
        let count = 1 + self.notes().map_or(0, |notes| notes.related.count());
        let is_on_its_way_up =
            spans::snapshot_beyond(&self.spans).is_none() && !spans::snapshot().is_empty();
        LoggedReport {
            history: self.history.get_or_init(Box::default).clone(),
            count,
            is_on_its_way_up,
        }
    }

    /// The incident that a log event has made of the report, which any later one follows.
    pub(crate) fn logged_as(&self) -> Option<IncidentId> {
        self.history.get()?.id.get().copied()
    }
}

impl LoggedReport {
    /// Notes that a log event makes the incident `id` of the report. If an earlier one has, returns the
    /// first incident, and whether this one has news: another failure, or another request that has met it.
    pub(crate) fn note(&self, id: IncidentId) -> Option<(IncidentId, bool)> {
        let Self { history, count, is_on_its_way_up } = self;
        let (first, before) = (*history.id.get_or_init(|| id), history.count.swap(*count, Relaxed));
        (first != id).then_some((first, before != *count || !is_on_its_way_up))
    }
}

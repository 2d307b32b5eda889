//! What an incident says broke: its group, its types and its stack.

mod labelled;
mod rules;
mod types;

use lastword::{Report, sinks::Incident};

lastword::test::claim_hook!();

fn incident_of(report: impl Into<Report>) -> Incident {
    lastword::describe(&report.into())
}

//! Collecting results without stopping at the first failure.

use eyre::{Report, Result};
use lastword_sinks::HelpKind;

use super::holder::Holder;
use crate::{capture::context::annotate, config};

/// Collects an iterator of `Result`s into all its values, or one `Report` with all its failures. They
/// are merged and bounded as in a [`Holder`].
///
/// An iterator of no known length, such as `lines()`, may fail for ever. It is given up, with a note, after
/// 100,000 failures in a row.
///
/// ```
/// use lastword::prelude::*;
///
/// let ports: Result<Vec<u16>> = lastword::collect(["80", "http", "99999"].map(str::parse));
/// let report = format!("{:?}", ports.unwrap_err());
/// assert!(report.contains("invalid digit") && report.contains("too large"));
/// ```
#[track_caller]
pub fn collect<C, T, E>(results: impl IntoIterator<Item = Result<T, E>>) -> Result<C>
where
    C: FromIterator<T>,
    E: Into<Report>,
{
    // A holder also reports what it has if the iterator panics.
    let holder = Holder::new();
    let mut results = results.into_iter().fuse();
    let mut first = None;
    let values = results
        .by_ref()
        .map_while(|result| result.map_err(|e| first = Some(e)).ok())
        .fuse()
        .collect();
    let may_not_end = results.size_hint().1.is_none();
    let mut in_a_row = 0;
    for result in first.map(Err).into_iter().chain(results) {
        in_a_row = if result.is_ok() { 0 } else { in_a_row + 1 };
        if let Err(failure) = result {
            holder.hold(failure);
        }
        if may_not_end && in_a_row == config::FAILURES_IN_A_ROW {
            let note = format!("gave up after {in_a_row} failures in a row");
            let noted = |report| annotate(report, |notes| notes.add_help(HelpKind::Note, note));
            return holder.take().map(|()| values).map_err(noted);
        }
    }
    holder.take().map(|()| values)
}

//! The list of groups, for people.

use std::io::{self, Write};

use jiff::Timestamp;
use lastword::sinks::host::{Look, cut};

use crate::top::{BINS, Group};

/// How many characters of a key or a message are shown.
const KEY: usize = 40;
const MESSAGE: usize = 300;

/// Writes a row of figures for each group, and under it the message and the place.
pub fn write(
    groups: &[Group],
    (first, last): (Timestamp, Timestamp),
    by: Option<&str>,
    out: &mut impl Write,
) -> io::Result<()> {
    let Some(largest) = groups.first() else { return writeln!(out, "No incidents were read") };
    let mut look = Look::of_reader();
    let [strong, faint, plain] =
        if look.colour { ["\x1b[1m", "\x1b[2m", "\x1b[0m"] } else { [""; 3] };
    let total = groups.iter().fold(0_u64, |sum, group| sum.saturating_add(group.count));
    writeln!(out, "{} in {}", plural(total, "failure"), plural(groups.len() as u64, "group"))?;
    let (from, to) = (stamp(first), stamp(last));
    // A row leaves out what all its times share, and over several days the seconds.
    let part = [11, 5, 0].into_iter().find(|&end| from[..end] == to[..end]).unwrap_or(0);
    writeln!(out, "from {from} to {} UTC", &to[part..])?;

    let part = part..if from[..11] == to[..11] { 19 } else { 16 };
    let (counts, times) = (largest.count.to_string().len().max(5), part.len());
    let title = by.map_or("GROUP".into(), Look::inert);
    // A narrow terminal goes without the first time.
    let is_narrow = look.width.is_some_and(|width| width < counts + 2 * times + BINS + 16);
    let when = |first: &str, last: &str| match is_narrow {
        true => format!("{last:times$}"),
        false => format!("{first:times$}  {last:times$}"),
    };
    writeln!(
        out,
        "\n{faint}{:>counts$}  {}  {:BINS$}  {title}{plain}",
        "COUNT",
        when("FIRST", "LAST"),
        "WHEN"
    )?;
    let indent = " ".repeat(counts + 2);
    look.width = look.width.map(|width| width.saturating_sub(indent.len()));
    for (n, group) in groups.iter().enumerate() {
        let seen = when(&stamp(group.first)[part.clone()], &stamp(group.last)[part.clone()]);
        let key = match (&group.key, by) {
            (Some(fingerprint), None) => format!("{:.8}", Look::inert(fingerprint)),
            (Some(value), _) => Look::inert(&cut(value, KEY)),
            (None, _) => "(none)".into(),
        };
        let (gap, count, bars) =
            (if n == 0 { "" } else { "\n" }, group.count, bars(&group.histogram));
        writeln!(out, "{gap}{strong}{count:>counts$}{plain}  {seen}  {bars}  {key}")?;

        let message = group.message.lines().next().unwrap_or_default();
        for row in look.summary(group.kind, &cut(message, MESSAGE)).lines() {
            writeln!(out, "{indent}{row}")?;
        }
        let place = group.file.iter().zip(group.line);
        let place = place.map(|(file, line)| format!("at {}:{line}", Look::inert(file)));
        let parts =
            [(group.fatal, "fatal"), (group.throttled, "throttled"), (group.dropped, "dropped")];
        let parts = parts.iter().filter(|(count, _)| *count > 0);
        let notes: Vec<_> =
            place.chain(parts.map(|(count, what)| format!("{count} {what}"))).collect();
        if !notes.is_empty() {
            writeln!(out, "{indent}       {faint}{}{plain}", notes.join(", "))?;
        }
    }
    Ok(())
}

/// Each group has a scale of its own, on which one failure is enough to show.
fn bars(histogram: &[u64]) -> String {
    let highest = u128::from(histogram.iter().copied().max().unwrap_or(0).max(1));
    let level = |count: &u64| (u128::from(*count) * 8).div_ceil(highest) as usize;
    histogram
        .iter()
        .map(|count| ['·', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'][level(count)])
        .collect()
}

/// Such as `2027-01-02 10:30:00`.
fn stamp(time: Timestamp) -> String {
    time.strftime("%F %T").to_string()
}

fn plural(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

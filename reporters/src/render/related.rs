//! Related failures, as a tree in which repeats are grouped.

use std::{collections::HashMap, hash::Hash};

use super::{
    Form, chain,
    page::{INDENT, Page},
    snippet, spans, summary,
};
use crate::{Incident, Kind};

/// How many repeats that differ only in their spans get a line of their own.
const SPAN_VARIANTS: usize = 8;

/// How many failures there are besides `incident`, at any depth, kept or not.
fn total(incident: &Incident) -> u64 {
    let add = |sum: u64, related| sum.saturating_add(1).saturating_add(total(related));
    incident.related.iter().fold(incident.cut.related, add)
}

/// Writes the tree. `body` writes one failure after its label.
pub(super) fn write(incident: &Incident, page: &mut Page<'_>, body: fn(&Incident, &mut Page<'_>)) {
    let (total, cut) = (total(incident), incident.cut.related);
    if total == 0 {
        return;
    }
    page.gap().line("").count(total, "related failure");
    page.put(" (").number(total.saturating_add(1)).put(" in all):");
    let places = group(&incident.related, |n, failure| {
        let help: Vec<_> = failure.help.iter().map(|help| &help.text).collect();
        let place = failure.location.as_ref().map(|place| (&place.file, place.line, place.column));
        (failure.kind, place.ok_or(failure.fingerprint), &failure.code, help, apart(n, failure))
    });
    for (n, place) in places.iter().enumerate() {
        let messages = group(place.iter().copied(), |_, failure| &failure.message);
        for (m, repeats) in messages.iter().enumerate() {
            let is_last = m + 1 == messages.len() && n + 1 == places.len() && cut == 0;
            branch(is_last, page, |page| {
                times(repeats, page);
                // The first failure of a place is shown whole, and the others by what differs.
                if m == 0 {
                    chain::label(place[0].kind, page);
                    body(place[0], page);
                } else {
                    summary(place[0].kind, &repeats[0].message, page);
                    if repeats[0].spans != place[0].spans {
                        page.aside(INDENT, |page| differing_spans(repeats[0], place[0], page));
                    }
                }
                other_spans(repeats, page);
            });
        }
    }
    not_kept(cut, page);
}

/// Writes one line for each different failure, at any depth, with its snippets and their help under it.
pub(super) fn write_briefly(incident: &Incident, page: &mut Page<'_>) {
    fn flatten<'a>(incident: &'a Incident, all: &mut Vec<&'a Incident>) {
        for failure in &incident.related {
            all.push(failure);
            flatten(failure, all);
        }
    }
    let mut all = Vec::new();
    flatten(incident, &mut all);
    let cut = total(incident) - all.len() as u64;
    // An expected stop is nothing for a user to act on.
    all.retain(|failure| failure.kind != Kind::Benign);
    let lines = group(all, |n, failure| (failure.kind, &failure.message, apart(n, failure)));
    for (n, repeats) in lines.iter().enumerate() {
        branch(n + 1 == lines.len() && cut == 0, page, |page| {
            times(repeats, page);
            summary(repeats[0].kind, &repeats[0].message, page);
            if !repeats[0].snippets.is_empty() {
                snippet::write(&repeats[0].snippets, page);
                Form::Brief.help(repeats[0], page);
            }
        });
    }
    not_kept(cut, page);
}

/// A key that no other failure has, for one that has more to show than a line can hold.
fn apart(n: usize, failure: &Incident) -> Option<usize> {
    (total(failure) > 0 || !failure.snippets.is_empty()).then_some(n)
}

fn times(repeats: &[&Incident], page: &mut Page<'_>) {
    if repeats.len() > 1 {
        page.number(repeats.len()).put(" × ");
    }
}

fn not_kept(count: u64, page: &mut Page<'_>) {
    if count > 0 {
        branch(true, page, |page| _ = page.number(count).put(" more, counted but not kept"));
    }
}

fn branch(is_last: bool, page: &mut Page<'_>, write: impl FnOnce(&mut Page<'_>)) {
    let (fork, margin) = if is_last { ("└─ ", "   ") } else { ("├─ ", "│  ") };
    page.line(fork).nested(margin, write);
}

/// Groups failures by `key`, in the order in which each key first appears.
fn group<'a, K: Eq + Hash>(
    failures: impl IntoIterator<Item = &'a Incident>,
    key: impl Fn(usize, &'a Incident) -> K,
) -> Vec<Vec<&'a Incident>> {
    let mut positions = HashMap::new();
    let mut groups: Vec<Vec<_>> = Vec::new();
    for (n, failure) in failures.into_iter().enumerate() {
        let position = *positions.entry(key(n, failure)).or_insert(groups.len());
        groups.resize_with(groups.len().max(position + 1), Vec::new);
        groups[position].push(failure);
    }
    groups
}

/// Lists the repeats that happened in other spans than the first: the other files of a batch, say.
fn other_spans(repeats: &[&Incident], page: &mut Page<'_>) {
    let mut elsewhere = repeats[1..].iter().filter(|repeat| repeat.spans != repeats[0].spans);
    for repeat in elsewhere.by_ref().take(SPAN_VARIANTS) {
        page.line("Also ").flow(INDENT, |page| differing_spans(repeat, repeats[0], page));
    }
    match elsewhere.count() {
        0 => {}
        more => _ = page.line("Also in other spans: ").number(more).put(" more"),
    }
}

/// Writes the spans of `failure` that `shown` does not share.
fn differing_spans(failure: &Incident, shown: &Incident, page: &mut Page<'_>) {
    if failure.spans.is_empty() {
        page.put("outside any span");
        return;
    }
    let outermost_first = failure.spans.iter().rev().zip(shown.spans.iter().rev());
    let shared = outermost_first.take_while(|(ours, theirs)| ours == theirs).count();
    let own = (failure.spans.len() - shared).max(1);
    spans::within(&failure.spans[..own], page);
}

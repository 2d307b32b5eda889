//! Reads what a miette `Diagnostic` says besides its message.
//!
//! `?` keeps only `dyn Error`, from which there is no way back to `dyn Diagnostic`. So it is read
//! where its type is still known.

use std::{error::Error, fmt, iter, mem};

use eyre::{Report, Result};
use lastword_sinks::{HelpKind, Snippet};
use miette::{Diagnostic, LabeledSpan, SourceCode};

use super::boxed::Copied;
use crate::{
    Section,
    capture::{
        context::{Notes, annotate, offer},
        excerpt, hook, text,
    },
    config,
};

/// The lines on each side of a label in which to look for what marks a secret.
const CONTEXT: usize = 256;

/// Converts a `Result` whose error is a miette `Diagnostic`. It needs the `miette` feature.
///
/// For a `miette::Result`, [`into_report`](crate::IntoReport::into_report) does the same.
///
/// ```
/// use lastword::prelude::*;
///
/// let parsed: Result<(), _> = Err(miette::MietteDiagnostic::new("bad port").with_help("try 8080"));
/// let report = parsed.diagnose().unwrap_err();
/// assert!(format!("{report:?}").contains("Suggestion: try 8080"));
/// ```
pub trait Diagnose<T>: sealed::Sealed {
    /// The same result with a `Report`, which has the diagnostic's labels as
    /// [snippets](Section::snippet), its help as a suggestion, its URL as a note, its code, and its
    /// related diagnostics.
    #[track_caller]
    fn diagnose(self) -> Result<T>;
}

mod sealed {
    pub trait Sealed {}

    impl<T, E> Sealed for Result<T, E> {}
}

impl<T, E: Diagnostic + Send + Sync + 'static> Diagnose<T> for Result<T, E> {
    fn diagnose(self) -> Result<T> {
        match self {
            Ok(value) => Ok(value),
            Err(error) => {
                let found = Findings::of(&error, None, 0);
                Err(found.add_to(hook::to_report(error)))
            }
        }
    }
}

/// The report for one of miette's.
#[track_caller]
pub(super) fn convert(report: miette::Report) -> Report {
    let found = Findings::of(&*report, None, 0);
    let boxed: Box<dyn Error + Send + Sync> = report.into();
    found.add_to(eyre::eyre!(boxed))
}

/// All that a diagnostic and its causes say, as data of our own.
#[derive(Default)]
struct Findings {
    /// The messages, outermost first.
    chain: Vec<String>,
    /// The start of the outermost one's `Debug`, without which a copy would have no type.
    debug: String,
    /// Whether `Error::source` misses some of them, as it does a `#[diagnostic_source]`.
    has_hidden_causes: bool,
    code: Option<String>,
    help: Vec<(HelpKind, String)>,
    snippets: Vec<Snippet>,
    related: Vec<Findings>,
}

impl Findings {
    /// A diagnostic without source code of its own points into `source`, as it does in miette.
    fn of<'a>(
        top: &'a dyn Diagnostic,
        mut source: Option<&'a dyn SourceCode>,
        depth: usize,
    ) -> Self {
        let (mut found, mut last) = (Self::default(), top);
        found.debug = offer::debug(top, config::DEBUG);
        for diagnostic in
            iter::successors(Some(top), |it| it.diagnostic_source()).take(config::CAUSES)
        {
            (last, source) = (diagnostic, diagnostic.source_code().or(source));
            found.chain.push(bounded(diagnostic));
            found.code = found.code.or_else(|| diagnostic.code().map(bounded));
            found.help.extend(diagnostic.help().map(|help| (HelpKind::Suggestion, bounded(help))));
            found.help.extend(diagnostic.url().map(|url| (HelpKind::Note, format!("see {url}"))));
            // Finding a label's line reads all the text before it, so that is left undone for
            // whatever the report will only count.
            let is_kept = depth <= config::RELATED_DEPTH;
            for label in diagnostic.labels().into_iter().flatten() {
                let source = source.filter(|_| is_kept && found.snippets.len() < config::HELP);
                match source.and_then(|source| snippet(source, &label)) {
                    Some(snippet) => found.snippets.push(snippet),
                    None => found.help.extend(label.label().map(|it| (HelpKind::Note, it.into()))),
                }
            }
            for related in diagnostic.related().filter(|_| is_kept).into_iter().flatten() {
                let has_room = found.related.len() < config::RELATED;
                let depth = if has_room { depth + 1 } else { usize::MAX };
                found.related.push(Self::of(related, source, depth));
            }
        }
        let causes =
            |error: &'a dyn Diagnostic| iter::successors(error.source(), |it| (*it).source());
        found.chain.extend(causes(last).take(config::CAUSES).map(bounded));
        found.has_hidden_causes =
            causes(top).take(2 * config::CAUSES).count() + 1 < found.chain.len();
        found
    }

    /// Annotates the diagnostic's own report, or a copy where that would lack a cause.
    #[track_caller]
    fn add_to(mut self, report: Report) -> Report {
        let report = if self.has_hidden_causes { self.copy() } else { report };
        self.annotate(report)
    }

    #[track_caller]
    fn copy(&mut self) -> Report {
        let mut copy = Copied::of(mem::take(&mut self.chain));
        copy.debug = Some(mem::take(&mut self.debug));
        hook::to_report(copy)
    }

    #[track_caller]
    fn annotate(self, report: Report) -> Report {
        let mut report = annotate(report, |notes: &mut Notes| {
            notes.code = self.code.map(Into::into);
            for (kind, text) in self.help {
                notes.add_help(kind, text);
            }
            for snippet in self.snippets {
                notes.add_snippet(snippet);
            }
        });
        for mut related in self.related {
            let copy = related.copy();
            report = report.error(related.annotate(copy));
        }
        report
    }
}

fn snippet(source: &dyn SourceCode, label: &LabeledSpan) -> Option<Snippet> {
    let contents = source.read_span(label.inner(), CONTEXT, CONTEXT).ok()?;
    let start = label.offset().checked_sub(contents.span().offset())?;
    let (name, text) = (contents.name().unwrap_or_default(), label.label().unwrap_or_default());
    let input = String::from_utf8_lossy(contents.data());
    let mut snippet = excerpt::of(&name, &input, start..start.saturating_add(label.len()), &text);
    snippet.line = snippet.line.saturating_add(contents.line().try_into().unwrap_or(u32::MAX));
    Some(snippet)
}

fn bounded(value: impl fmt::Display) -> String {
    let mut out = String::new();
    text::append(&mut out, format_args!("{value}"), config::TEXT);
    out
}

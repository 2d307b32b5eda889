//! The layout of a report for people. No function here ends its text with a newline.
//!
//! A user's text never starts a line: it follows a label, or stands behind a gutter, or has been
//! wrapped under an indent. So it cannot pass for a report of its own.

mod advice;
pub(crate) mod chain;
#[cfg(feature = "color")]
pub(crate) mod colour;
pub(crate) mod escape;
pub(crate) mod events;
mod frames;
pub(crate) mod json;
pub(crate) mod line;
pub(crate) mod look;
pub(crate) mod page;
mod related;
pub(crate) mod service;
mod snippet;
pub(crate) mod spans;
mod wrap;

use self::{
    advice::Facts,
    chain::Links,
    look::Medium,
    page::{Emphasis, INDENT, Page},
};
use crate::{Frame, Incident, Kind};

/// How much of an incident a report shows.
///
/// Each form has three parts, since color-eyre paints the first and the last: the headline, the
/// middle, and the help.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Form {
    /// Everything, for the program's developer.
    Full,
    /// What the program's user can act on.
    Brief,
}

impl Form {
    /// Writes the report under its label.
    pub(crate) fn write(self, incident: &Incident, page: &mut Page<'_>) {
        chain::label(incident.kind, page);
        page.with(Emphasis::Strong, |page| self.headline(incident, page));
        self.middle(incident, page);
        self.help(incident, page);
    }

    /// Writes one failure of a burst on one line, with what may tell it from the others.
    pub(crate) fn line(self, incident: &Incident, page: &mut Page<'_>) {
        if self == Self::Full && page.look().medium != Medium::Terminal {
            page.time(incident.time).put(" ").show(incident.id).put(" ");
        }
        chain::label(incident.kind, page);
        page.with(Emphasis::Strong, |page| Self::Brief.headline(incident, page));
        if self == Self::Full && !incident.spans.is_empty() {
            page.aside(INDENT, |page| spans::within(&incident.spans, page));
        }
    }

    fn headline(self, incident: &Incident, page: &mut Page<'_>) {
        match self {
            Self::Full => Links::of(incident).headline(page),
            Self::Brief => _ = page.block(&incident.message, INDENT),
        }
    }

    fn middle(self, incident: &Incident, page: &mut Page<'_>) {
        match self {
            Self::Full => middle(incident, Facts::for_sink(incident, page.look().medium), page),
            Self::Brief => {
                if incident.throttled > 0 {
                    page.line(INDENT).put("and ").number(incident.throttled).put(" more like this");
                }
                snippet::write(&incident.snippets, page);
                for text in advice::sections(incident) {
                    page.quotation(text);
                }
                related::write_briefly(incident, page);
            }
        }
    }

    /// Leaves the space that this form has above its help, if there is any help.
    fn space_for_help(self, incident: &Incident, page: &mut Page<'_>) {
        if self == Self::Full && advice::help(incident).next().is_some() {
            page.gap();
        }
    }

    #[inline]
    fn help(self, incident: &Incident, page: &mut Page<'_>) {
        self.space_for_help(incident, page);
        for (label, text) in advice::help(incident) {
            label.write(page.line(""));
            page.block(text, label.indent());
        }
    }
}

/// The whole report without colour, as `{:?}` shows it. An ordinary error has no label, since std
/// puts `Error: ` before it.
pub fn plain(incident: &Incident, out: &mut String) {
    let page = &mut Page::plain(out);
    if incident.kind != Kind::Error {
        chain::label(incident.kind, page);
    }
    body(incident, page);
}

/// The whole report under its label, as a sink shows it.
pub(crate) fn full(incident: &Incident, page: &mut Page<'_>) {
    Form::Full.write(incident, page);
}

/// A crash as [`full`] shows it, with its backtrace given apart. It allocates nothing if the page
/// is [plain](Page::plain) and has room.
pub(crate) fn crash(incident: &Incident, backtrace: &[Frame], page: &mut Page<'_>) {
    chain::label(incident.kind, page);
    let links = Links::of(incident);
    links.headline(page);
    links.causes(page);
    spans::write(incident, page);
    events::write(&incident.events, page);
    frames::write(backtrace, incident.cut.backtrace, page);
    advice::facts(incident, Facts::NONE, page);
}

/// A label and a message.
pub(crate) fn summary(kind: Kind, message: &str, page: &mut Page<'_>) {
    chain::label(kind, page);
    page.block(message, INDENT);
}

/// A report after its label, with no fact that depends on where it is shown.
fn body(incident: &Incident, page: &mut Page<'_>) {
    Links::of(incident).headline(page);
    middle(incident, Facts::NONE, page);
    Form::Full.help(incident, page);
}

fn middle(incident: &Incident, facts: Facts, page: &mut Page<'_>) {
    Links::of(incident).causes(page);
    if !incident.snippets.is_empty() {
        snippet::write(&incident.snippets, page.gap());
    }
    spans::write(incident, page);
    for text in advice::sections(incident) {
        page.gap().quotation(text);
    }
    if !incident.backtrace.is_empty() || page.look().medium == Medium::Archive {
        events::write(&incident.events, page);
    }
    frames::write(&incident.backtrace, incident.cut.backtrace, page);
    related::write(incident, page, body);
    advice::facts(incident, facts, page);
}

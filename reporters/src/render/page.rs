//! The surface on which a report is laid out: a string, a left margin, and emphasis.

use std::{
    fmt::{self, Write},
    time::SystemTime,
};

use super::{escape, look::Look, wrap};
use crate::incident;

/// As wide as `Error: ` and as an item's number, so that messages and places share one column.
pub(crate) const INDENT: &str = "       ";

/// The ways to stand out. Blue is lost on a dark background, and yellow and cyan on a light one.
#[derive(Clone, Copy)]
pub(crate) enum Emphasis {
    Strong,
    Faint,
    Failure,
    Warning,
    Suggestion,
}

/// Text being laid out. Writing to a `String` cannot fail, so no method returns an error.
pub(crate) struct Page<'a> {
    out: &'a mut String,
    /// What starts each new line: the branches of the tree of related failures.
    margin: &'a str,
    look: Look,
}

impl<'a> Page<'a> {
    /// A page without colour or a width, on which only [`nested`](Self::nested) allocates.
    #[inline]
    pub(crate) fn plain(out: &'a mut String) -> Self {
        Self::new(out, Look::PLAIN)
    }

    #[inline]
    pub(crate) fn new(out: &'a mut String, look: Look) -> Self {
        Self { out, margin: "", look }
    }

    #[inline]
    pub(crate) fn look(&self) -> Look {
        self.look
    }

    /// How many columns there are beside the margin, if lines are wrapped.
    #[cfg(feature = "snippets")]
    pub(crate) fn room(&self) -> Option<usize> {
        Some(self.look.width?.saturating_sub(wrap::width(self.margin)))
    }

    /// Writes text of ours.
    #[inline(always)]
    pub(crate) fn put(&mut self, text: &str) -> &mut Self {
        self.out.push_str(text);
        self
    }

    /// Writes a value of ours.
    pub(crate) fn show(&mut self, value: impl fmt::Display) -> &mut Self {
        let _ = write!(self.out, "{value}");
        self
    }

    #[inline]
    pub(crate) fn number(&mut self, number: impl itoa::Integer) -> &mut Self {
        self.put(itoa::Buffer::new().format(number))
    }

    /// Writes `1 span` or `2 spans`.
    pub(crate) fn count(&mut self, count: u64, noun: &str) -> &mut Self {
        self.number(count).put(" ").put(noun).put(if count == 1 { "" } else { "s" })
    }

    /// Writes a user's text on this line.
    #[inline]
    pub(crate) fn text(&mut self, text: &str) -> &mut Self {
        let _ = escape::line(text, self.out);
        self
    }

    /// Writes a user's text on this line, without its colours and tabs.
    pub(crate) fn row(&mut self, text: &str) -> &mut Self {
        let _ = escape::row(text, self.out);
        self
    }

    /// Writes a user's text, wrapped under `indent`, and with its later lines behind a gutter there.
    #[inline]
    pub(crate) fn block(&mut self, text: &str, indent: &str) -> &mut Self {
        if self.look.width.is_none() && escape::is_ordinary(text) {
            return self.put(text);
        }
        self.rows(text, indent, "│ ")
    }

    /// Writes a user's text on lines of its own. It has no label of ours, so every line is behind a
    /// bar, which differs from the tree's.
    pub(crate) fn quotation(&mut self, text: &str) {
        self.line("┃ ").rows(text, "", "┃ ");
    }

    fn rows(&mut self, text: &str, indent: &str, gutter: &str) -> &mut Self {
        // A parser's caret must stay under the row that it points into.
        let is_caret = |row: &str| row.trim_start_matches([' ', '|']).starts_with('^');
        let mut rows = escape::rows(text).enumerate().peekable();
        while let Some((n, row)) = rows.next() {
            if n > 0 {
                self.line(indent).put(gutter);
            }
            let start = self.out.len();
            self.row(row);
            if !is_caret(row) && !rows.peek().is_some_and(|(_, next)| is_caret(next)) {
                self.wrap(start, indent, if n > 0 || indent.is_empty() { gutter } else { "" });
            }
        }
        self
    }

    /// Wraps under `indent` what `write` adds to this line.
    #[inline(always)]
    pub(crate) fn flow(&mut self, indent: &str, write: impl FnOnce(&mut Self)) -> &mut Self {
        let start = self.out.len();
        write(self);
        self.wrap(start, indent, "");
        self
    }

    /// Adds a remark in parentheses to this line.
    pub(crate) fn aside(&mut self, indent: &str, write: impl FnOnce(&mut Self)) {
        self.flow(indent, |page| {
            page.put(" ").with(Emphasis::Faint, |page| {
                write(page.put("("));
                page.put(")");
            });
        });
    }

    #[inline(always)]
    fn wrap(&mut self, start: usize, indent: &str, gutter: &str) {
        if let Some(width) = self.look.width {
            wrap::rest_of_line(self.out, start, width, &[self.margin, indent, gutter]);
        }
    }

    /// Writes a time in UTC, to the millisecond.
    pub(crate) fn time(&mut self, time: SystemTime) -> &mut Self {
        self.show(incident::time::display(time));
        self.out.truncate(self.out.len() - "456789Z".len());
        self.put("Z")
    }

    /// Starts a line with text of ours.
    #[inline(always)]
    pub(crate) fn line(&mut self, start: &str) -> &mut Self {
        self.out.push('\n');
        if !self.margin.is_empty() {
            self.out.push_str(self.margin);
        }
        self.put(start)
    }

    /// Leaves a blank line, except within the tree, which stays compact.
    #[inline(always)]
    pub(crate) fn gap(&mut self) -> &mut Self {
        if self.margin.is_empty() {
            self.out.push('\n');
        }
        self
    }

    /// Starts an item of a list. Every list counts from 0, as std's backtraces do.
    #[inline]
    pub(crate) fn item(&mut self, number: u64) -> &mut Self {
        let mut digits = itoa::Buffer::new();
        let digits = digits.format(number);
        self.line("     ".get(digits.len()..).unwrap_or_default()).put(digits).put(": ")
    }

    #[inline(always)]
    pub(crate) fn with(&mut self, emphasis: Emphasis, write: impl FnOnce(&mut Self)) -> &mut Self {
        if self.look.colour {
            self.put(match emphasis {
                Emphasis::Strong => "\x1b[1m",
                Emphasis::Faint => "\x1b[2m",
                Emphasis::Failure => "\x1b[91;1m",
                Emphasis::Warning => "\x1b[35;1m",
                Emphasis::Suggestion => "\x1b[32;1m",
            });
        }
        write(self);
        if self.look.colour {
            self.put("\x1b[0m");
        }
        self
    }

    /// Writes the line under an item that says where it is.
    #[inline(always)]
    pub(crate) fn at(&mut self, indent: &str, file: &str, rest: impl FnOnce(&mut Self)) {
        self.line(indent).with(Emphasis::Faint, |page| rest(page.put("at ").text(file)));
    }

    /// Runs `write` with `branch` added to the margin.
    pub(crate) fn nested(&mut self, branch: &str, write: impl FnOnce(&mut Page<'_>)) {
        let margin = [self.margin, branch].concat();
        write(&mut Page { out: self.out, margin: &margin, look: self.look });
    }
}

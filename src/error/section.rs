//! Saying more about a failure: help for the reader, related failures, and codes.

use std::{fmt::Display, ops::Range, panic::Location};

use eyre::{Report, Result};
use lastword_sinks::{HelpKind, Text};

use self::sealed::{Annotate, Note};
use crate::capture::{
    context::{Context, Ranked, annotate},
    excerpt, hook,
};

macro_rules! help_methods {
    ($($kind:ident: $eager:ident, $lazy:ident, $what:literal;)*) => {$(
        #[doc = concat!("Adds ", $what, ".")]
        #[inline]
        #[track_caller]
        fn $eager<D: Display + Send + Sync + 'static>(self, text: D) -> Self::Return {
            self.$lazy(|| text)
        }

        #[doc = concat!("As [`", stringify!($eager), "`](Self::", stringify!($eager), "), made only on failure.")]
        #[inline]
        #[track_caller]
        fn $lazy<D, F>(self, text: F) -> Self::Return
        where
            D: Display + Send + Sync + 'static,
            F: FnOnce() -> D,
        {
            self.annotate(|Note(notes)| notes.add_help(HelpKind::$kind, text()))
        }
    )*};
}

/// Annotations for a `Report` or a `Result`. They are kept as data, so every sink gets them.
///
/// The methods are those of color-eyre's `Section`, plus [`snippet`](Self::snippet),
/// [`code`](Self::code) and [`exit_code`](Self::exit_code).
///
/// ```
/// use lastword::prelude::*;
///
/// let report = std::fs::read("no-such.toml")
///     .wrap_err("reading the config")
///     .suggestion("run `app init`")
///     .code("config.missing")
///     .exit_code(78)
///     .unwrap_err();
/// assert!(format!("{report:?}").contains("run `app init`"));
/// ```
pub trait Section: Annotate {
    help_methods! {
        Note: note, with_note, "something worth knowing";
        Warning: warning, with_warning, "something to beware of";
        Suggestion: suggestion, with_suggestion, "something that the reader can do";
        Section: section, with_section, "a free-form block, such as a child process's output";
    }

    /// Points to the bytes `range` of the user's input `text`, which is called `name`.
    ///
    /// The report shows the lines that hold them, redacted, with `label` under the mark. A range that
    /// is out of bounds is moved to the end. With the `snippets` feature, annotate-snippets draws it.
    ///
    /// ```
    /// use lastword::prelude::*;
    ///
    /// let text = "host = \"db\"\nport = eighty\n";
    /// let report = eyre!("bad port").snippet("app.toml", text, 19..25, "not a number");
    /// assert!(format!("{report:?}").contains("\n2 | port = eighty\n  |        ^^^^^^ not a number"));
    /// ```
    #[inline]
    #[track_caller]
    fn snippet(
        self,
        name: impl Display,
        text: impl AsRef<str>,
        range: Range<usize>,
        label: impl Display,
    ) -> Self::Return {
        self.annotate(|Note(notes)| {
            notes.add_snippet(excerpt::of(&name, text.as_ref(), range, &label))
        })
    }

    /// Attaches another failure. A `Report` is kept whole, with its own spans and help.
    #[inline]
    #[track_caller]
    fn error<E: Into<Report>>(self, error: E) -> Self::Return {
        self.with_error(|| error)
    }

    /// As [`error`](Self::error), made only on failure.
    #[inline]
    #[track_caller]
    fn with_error<E: Into<Report>, F: FnOnce() -> E>(self, error: F) -> Self::Return {
        let caller = Location::caller();
        self.annotate(|Note(notes)| {
            // A closure hides its caller, so a report made here would be placed in this file.
            let (other, here) = converted(error());
            let other = Context::change(other, |context| {
                if context.origin == Some(here) {
                    context.origin = Some(caller);
                }
            });
            notes.related.add(Ranked { is_attached: true, ..Ranked::new(other) }, false);
        })
    }

    /// Leaves the backtrace out, for a failure that is no fault of the code.
    #[inline]
    #[track_caller]
    fn suppress_backtrace(self, suppress: bool) -> Self::Return {
        self.annotate(|Note(notes)| notes.hide_backtrace = suppress)
    }

    /// Names the failure for machines, such as `db.timeout`. The last call wins.
    #[inline]
    #[track_caller]
    fn code(self, code: impl Into<Text>) -> Self::Return {
        self.annotate(|Note(notes)| notes.code = Some(code.into()))
    }

    /// Sets the status with which [`run`](crate::run) exits. The last call wins.
    #[inline]
    #[track_caller]
    fn exit_code(self, status: u8) -> Self::Return {
        self.annotate(|Note(notes)| notes.exit_code = Some(status))
    }
}

impl Section for Report {}

impl<T, E: Into<Report>> Section for Result<T, E> {}

mod sealed {
    #[allow(missing_debug_implementations)]
    pub struct Note<'a>(pub(super) &'a mut crate::capture::context::Notes);

    pub trait Annotate: Sized {
        /// `Report` for a report, and `Result<T>` for a result.
        type Return;

        #[track_caller]
        fn annotate(self, change: impl FnOnce(Note<'_>)) -> Self::Return;
    }
}

impl Annotate for Report {
    type Return = Self;

    #[cold]
    fn annotate(self, change: impl FnOnce(Note<'_>)) -> Self {
        annotate(self, |notes| change(Note(notes)))
    }
}

impl<T, E: Into<Report>> Annotate for Result<T, E> {
    type Return = Result<T>;

    #[inline]
    fn annotate(self, change: impl FnOnce(Note<'_>)) -> Result<T> {
        match self {
            Ok(value) => Ok(value),
            Err(error) => Err(hook::to_report(error).annotate(change)),
        }
    }
}

/// `error` as a report, and the origin that it has if it was made by this conversion.
#[track_caller]
fn converted(error: impl Into<Report>) -> (Report, &'static Location<'static>) {
    (error.into(), Location::caller())
}

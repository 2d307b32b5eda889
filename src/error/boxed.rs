//! Errors that `?` cannot turn into a `Report`: `anyhow::Error` and `Box<dyn Error>`.

use std::{any::Any, error::Error, fmt};

use eyre::{Report, Result};

use self::sealed::Boxed;
use super::display::with_context;
use crate::{
    capture::{
        context::{
            Context,
            chain::{Chain, Link, Step},
            offer::Inner,
        },
        hook, text,
    },
    config, describe,
};

/// Converts a `Result` whose error is an `anyhow::Error` or a `Box<dyn Error>`, keeping the whole
/// chain. A `Report` that was boxed gets its context back. Under the `miette` feature, a
/// `miette::Report` keeps its labels, help and code.
///
/// A box that is not `Send + Sync` cannot be kept, so its messages are copied.
///
/// ```
/// use lastword::prelude::*;
///
/// fn legacy() -> Result<u16, Box<dyn std::error::Error>> {
///     Ok("eighty".parse()?)
/// }
///
/// let report = legacy().into_report().wrap_err("reading the port").unwrap_err();
/// assert_eq!(format!("{report:#}"), "reading the port: invalid digit found in string");
/// ```
pub trait IntoReport<T, Marker>: sealed::Sealed {
    /// The same result, with a `Report` for its error.
    #[track_caller]
    fn into_report(self) -> Result<T>;
}

impl<T, E: Boxed<Marker>, Marker> IntoReport<T, Marker> for Result<T, E> {
    #[inline]
    fn into_report(self) -> Result<T> {
        match self {
            Ok(value) => Ok(value),
            Err(error) => Err(error.convert()),
        }
    }
}

mod sealed {
    pub trait Sealed {}

    impl<T, E> Sealed for Result<T, E> {}

    /// The marker keeps the two impls apart, and is always inferred.
    pub trait Boxed<Marker> {
        #[track_caller]
        fn convert(self) -> eyre::Report;
    }
}

impl<E: Into<Box<dyn Error + Send + Sync>> + 'static> Boxed<[(); 0]> for E {
    fn convert(self) -> Report {
        hook::claim();
        let mut error = Some(self);
        if let Some(report) = (&mut error as &mut dyn Any).downcast_mut().and_then(Option::take) {
            return report;
        }
        #[cfg(feature = "miette")]
        if let Some(report) = (&mut error as &mut dyn Any).downcast_mut().and_then(Option::take) {
            return super::diagnostic::convert(report);
        }
        let boxed = error.expect("only a report is taken").into();
        let inside = context_in(&*boxed);
        let code = describe::code_of(&*boxed);
        with_context_of(eyre::eyre!(boxed), inside.as_ref(), code)
    }
}

impl Boxed<[(); 1]> for Box<dyn Error> {
    fn convert(self) -> Report {
        hook::claim();
        let message = |step| match step {
            Step::Link(link, _) => {
                let mut message = String::new();
                text::append(&mut message, format_args!("{link}"), config::TEXT);
                message
            }
            Step::Cut(marker) => marker,
        };
        let copy = Copied::of(Chain::of(&*self).steps().map(message).collect());
        let inside = context_in(&*self);
        let copy = Copied { context: inside.clone().map(Box::new), ..copy };
        with_context_of(Report::new(copy), inside.as_ref(), describe::code_of(&*self))
    }
}

/// The context of the report that `boxed` was made from, if it was.
fn context_in(boxed: Link<'_>) -> Option<Context> {
    let mut inner = Inner::default();
    inner.probe(boxed);
    inner.forwarded(None).next().cloned()
}

/// Gives the new report what it could not find later. `{}` must lose the secrets that the boxed report's
/// would. And once the box is in a report, or has been copied, its type can no longer be asked for a `code`.
fn with_context_of(report: Report, inside: Option<&Context>, code: Option<String>) -> Report {
    let code = code.filter(|_| inside.and_then(Context::notes).is_none_or(|it| it.code.is_none()));
    if inside.is_none() && code.is_none() {
        return report;
    }
    Context::change(report, |context| {
        context.notes_mut().code = code.map(Into::into);
        for spans in inside.into_iter().flat_map(|it| it.visited().iter().chain([&it.spans])) {
            context.note_spans(spans.clone());
        }
    })
}

#[derive(Default)]
pub(super) struct Copied {
    message: String,
    source: Option<Box<Copied>>,
    /// That of the boxed report, on the outermost link.
    context: Option<Box<Context>>,
    /// The start of the original's `Debug`, which names its variant and its values.
    pub(super) debug: Option<String>,
}

impl Copied {
    /// An error whose chain has these messages, outermost first.
    pub(super) fn of(messages: Vec<String>) -> Self {
        let link = |source: Option<Self>, message| {
            Some(Self { message, source: source.map(Box::new), ..Self::default() })
        };
        messages.into_iter().rfold(None, link).unwrap_or_default()
    }
}

impl fmt::Display for Copied {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.context {
            Some(context) => with_context(context, f, &self.message),
            None => f.write_str(&self.message),
        }
    }
}

impl fmt::Debug for Copied {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.debug {
            Some(debug) => f.write_str(debug),
            None => fmt::Display::fmt(self, f),
        }
    }
}

impl Error for Copied {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        Some(self.source.as_deref()?)
    }
}

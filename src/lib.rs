//! Error reporting on eyre and tracing. Propagate with `?`, and one reporter delivers each error,
//! panic and crash to its [`sinks`], with its spans and without its secrets.
//!
//! ```no_run
//! use lastword::prelude::*;
//!
//! fn main() -> std::process::ExitCode {
//!     lastword::run(|| {
//!         lastword::install()?;
//!         load("app.toml")?;
//!         Ok(())
//!     })
//! }
//!
//! #[tracing::instrument]
//! fn load(path: &str) -> Result<String> {
//!     std::fs::read_to_string(path).wrap_err("reading the config").suggestion("run `app init`")
//! }
//! ```
//!
//! | To | See |
//! |---|---|
//! | set up, and end | [`run`], [`run_async`], [`flush`], [`install`], [`builder`], [`layer`] |
//! | explain an error | [`WrapErr`], [`Section`], [`ReportExt`] |
//! | report and carry on | [`report`], [`ResultExt::or_report`], [`ResultExt::or_fail_later`], [`describe`] |
//! | hear from destructors and C | [`Guard`], [`scope`], [`check!`], [`at_exit`] |
//! | hear from threads and tasks | [`Holder`], [`detach`], [`collect`] |
//! | cross a library's boundary | [`Traced`], [`Nested`], [`IntoReport`] |
//! | keep secrets out | [`redact`], [`redacting`] |
//! | test what is reported | [`test::capture`] |
//!
//! The [`manual`] has a page on writing a [command-line program](manual::cli), and one on a [service](manual::service).

#![deny(clippy::print_stderr, clippy::print_stdout)]

mod capture;
mod catch;
mod config;
mod describe;
mod error;
mod install;
#[cfg(any(doc, doctest))]
pub mod manual;
mod reporter;
mod run;
mod sys;
pub mod test;

#[doc(inline)]
pub use __eyre as eyre;
#[doc(no_inline)]
pub use ::eyre::{self, OptionExt, Report, Result};
#[cfg(feature = "color")]
#[doc(no_inline)]
pub use color_eyre::SectionExt;
pub use lastword_sinks as sinks;
pub use lastword_sinks::{IncidentId, Kind};

#[cfg(feature = "miette")]
pub use crate::error::diagnostic::Diagnose;
pub use crate::{
    capture::spans::layer,
    catch::{
        at_exit::at_exit,
        close::Close,
        collect::collect,
        detach::{detach, detach_async},
        guard::Guard,
        holder::Holder,
        scope::{scope, scope_async},
    },
    describe::{
        describe,
        redact::{
            known::redact,
            writer::{Redacting, redacting},
        },
    },
    error::{
        boxed::IntoReport,
        check::{Status, StatusError},
        ext::{ReportExt, ResultExt},
        section::Section,
        traced::{Nested, Traced},
        wrap::WrapErr,
    },
    install::{Builder, builder, install, uninstall},
    reporter::{flush, report},
    run::{run, run_async},
};

/// What most files need: `use lastword::prelude::*;`.
pub mod prelude {
    #[cfg(feature = "color")]
    #[doc(no_inline)]
    pub use color_eyre::SectionExt;
    // `WrapErr` comes by name, so that a leftover import of eyre's replaces it. `Section` does not, so
    // that a leftover import of color-eyre's, which would do nothing, fails to compile.
    #[doc(no_inline)]
    pub use {
        crate::__eyre as eyre,
        crate::{
            Close, IntoReport as _, ReportExt as _, ResultExt as _, Section as _, WrapErr, bail,
            check, ensure,
        },
        eyre::{OptionExt, Report, Result},
        lastword_sinks::SinkExt as _,
    };

    #[cfg(feature = "miette")]
    #[doc(no_inline)]
    pub use crate::Diagnose as _;
}

/// For this crate's macros, tests and reader. It is no part of the API.
#[doc(hidden)]
pub mod private {
    pub use crate::{
        capture::stack::{own_frames, walk_without_fallback},
        error::{
            check::{check_errno, check_status},
            macros::worded,
        },
    };

    #[inline]
    pub fn claim_hook() {
        crate::capture::hook::claim();
    }
}

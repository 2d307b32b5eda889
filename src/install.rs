//! Setting the reporter up.

use std::{
    any::{TypeId, type_name},
    error::Error,
    fmt,
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use eyre::{Result, bail, eyre};
use lastword_sinks::{Json, Service, Sink, Stderr, host};

use crate::{
    capture::{contain, hook, spans, stack::Backtrace, subscriber},
    catch::{crash, panic, plain_main},
    config::{self, Coder, Config, lasting},
    describe::redact::{known, names},
    error::{
        traced::{Nested, Traced},
        wrap::WrapErr,
    },
    reporter::{self, dispatch, exit, outlet::Outlet},
};

/// Held while installing, so that a second caller returns only when the first is done.
static INSTALLING: Mutex<()> = Mutex::new(());

/// Installs the reporter with its defaults. Call it first, before any error is made.
///
/// Errors then carry their spans, and errors, panics and crashes reach the sinks that `LASTWORD_SINK`
/// names. A global tracing subscriber is set unless there is one. There is no guard to keep, and a
/// second call does nothing.
///
/// # Errors
///
/// If `LASTWORD_SINK` or `LASTWORD_CRASH` is invalid, or a sink cannot be opened.
///
/// ```
/// lastword::install()?;
/// # Ok::<(), lastword::Report>(())
/// ```
#[track_caller]
pub fn install() -> Result<()> {
    builder().install()
}

/// Starts configuring the reporter.
///
/// ```no_run
/// use lastword::sinks::{Json, Stderr};
///
/// lastword::builder()
///     .sink(Stderr::new())
///     .sink(Json::file("errors.jsonl")?)
///     .service(env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION"))
///     .redact("card_number")
///     .install()?;
/// # Ok::<(), lastword::Report>(())
/// ```
pub fn builder() -> Builder {
    // Opening a sink may fail before `install` is reached, and that error deserves its context too.
    hook::claim();
    Builder { sinks: Vec::new(), config: Config::from_environment(), is_configured: false }
}

/// Gives the panic hook and the signal handlers back to their earlier owners, where they are still
/// ours. [`report`](crate::report) keeps working, and [`install`] takes them again.
///
/// ```
/// lastword::install()?;
/// lastword::uninstall();
/// # Ok::<(), lastword::Report>(())
/// ```
pub fn uninstall() {
    let _installing = INSTALLING.lock().unwrap_or_else(PoisonError::into_inner);
    crash::uninstall();
    panic::uninstall();
    exit::take_charge(false);
}

/// The reporter's configuration. See [`builder`].
#[must_use = "a builder does nothing until it is installed"]
pub struct Builder {
    sinks: Vec<Outlet>,
    config: Config,
    /// Whether any method has been called, which a second install could not honour.
    is_configured: bool,
}

impl Builder {
    /// Adds a sink. `LASTWORD_SINK` applies only if the code adds none.
    pub fn sink<S: Sink>(mut self, sink: S) -> Self {
        let path = type_name::<S>().split('<').next().unwrap_or_default();
        let name = path.rsplit("::").next().unwrap_or(path).into();
        let may_buffer =
            ![TypeId::of::<Stderr>(), TypeId::of::<Json>()].contains(&TypeId::of::<S>());
        self.sinks.push(Outlet::new(name, Box::new(sink), may_buffer, true));
        self.set(|_| ())
    }

    /// Names the program in each incident. The default is the executable's name, with no version.
    pub fn service(self, name: impl Into<String>, version: impl Into<String>) -> Self {
        let version = Some(lasting(version)).filter(|version| !version.is_empty());
        self.set(|config| config.service = Service { name: lasting(name), version })
    }

    /// Puts a constant on every incident, such as the commit or the region. The last value for a name
    /// wins. Tags are not redacted.
    ///
    /// ```
    /// lastword::builder().tag("region", "eu-west").install()?;
    /// # Ok::<(), lastword::Report>(())
    /// ```
    pub fn tag(self, name: impl Into<String>, value: impl Into<String>) -> Self {
        let (name, value) = (lasting(name), lasting(value));
        self.set(|config| {
            config.tags.retain(|(known, _)| *known != name);
            config.tags.push((name, value));
        })
    }

    /// Treats `name` as the label of a secret, also as part of a longer name. Letter case and
    /// separators do not matter: `card_number` covers `cardNumber` and `billing.card-number`.
    pub fn redact(self, name: &str) -> Self {
        self.set(|config| config.secret_names.push(names::normalize(name)))
    }

    /// Exempts this whole name from redaction, such as `page_token`.
    pub fn exempt(self, name: &str) -> Self {
        self.set(|config| config.exempt_names.push(names::normalize(name)))
    }

    /// Whether to remove secrets at all. It is on by default. Off, it also stops [`redact`](crate::redact)
    /// and [`redacting`](crate::redacting).
    pub fn redaction(self, on: bool) -> Self {
        self.set(|config| config.redaction = on)
    }

    /// Gives a [`code`](crate::Section::code) to any report that has none, and whose chain holds an `E`
    /// for which `code` returns one. A code decides alone how failures are grouped.
    ///
    /// It also finds an `E` inside a `Box`, an `Arc`, a [`Traced`], a [`Nested`] or an `io::Error`.
    /// `#[error(transparent)]` hides its inner error's type, so there name the outer type. An
    /// `anyhow::Error` or a boxed `Report` hides the type of its outermost link.
    ///
    /// ```
    /// use std::io;
    ///
    /// let errno = |error: &io::Error| Some(format!("errno.{}", error.raw_os_error()?));
    /// lastword::builder().code_for(errno).install()?;
    ///
    /// let report = io::Error::from_raw_os_error(2).into();
    /// assert_eq!(lastword::describe(&report).code.as_deref(), Some("errno.2"));
    /// # Ok::<(), lastword::Report>(())
    /// ```
    pub fn code_for<E: Error + 'static>(
        self,
        code: impl Fn(&E) -> Option<String> + Send + Sync + 'static,
    ) -> Self {
        fn find<'a, E: Error + 'static>(link: &'a (dyn Error + 'static)) -> Option<&'a E> {
            link.downcast_ref()
                .or_else(|| Some(&**link.downcast_ref::<Box<E>>()?))
                .or_else(|| Some(&**link.downcast_ref::<Arc<E>>()?))
                .or_else(|| Some(&**link.downcast_ref::<Traced<E>>()?))
                .or_else(|| find(link.downcast_ref::<Nested>()?.0.as_ref()))
        }
        let coder = Coder(Box::new(move |link| code(find(link)?)));
        self.set(|config| config.coders.push(coder))
    }

    /// Turns backtraces on or off, whatever `RUST_BACKTRACE` and `RUST_LIB_BACKTRACE` say. Off, a panic
    /// still has its stack in every sink but stderr's text.
    pub fn backtrace(self, on: bool) -> Self {
        self.set(|config| (config.error_backtraces, config.panic_backtraces) = (Some(on), on))
    }

    /// Whether to set a global subscriber where there is none. Turn it off to set your own later, with
    /// [`layer`](crate::layer) in it.
    pub fn subscriber(self, on: bool) -> Self {
        self.set(|config| config.subscriber = on)
    }

    /// How many earlier log events an incident carries: 16 by default, 0 for none, and at most 1,024.
    ///
    /// ```
    /// lastword::builder().events(50).install()?;
    /// # Ok::<(), lastword::Report>(())
    /// ```
    pub fn events(self, count: usize) -> Self {
        self.set(|config| config.events = count.min(config::EVENTS))
    }

    /// Makes an incident of each log event at `level` and above, such as `error!(error = …)` or that of
    /// `#[instrument(err)]`. It takes the default subscriber or [`layer`](crate::layer).
    ///
    /// ```
    /// lastword::builder().report_events(tracing::Level::ERROR).install()?;
    /// tracing::error!(order = 7, "out of stock");
    /// # Ok::<(), lastword::Report>(())
    /// ```
    pub fn report_events(self, level: tracing::Level) -> Self {
        spans::REPORT.get_or_init(|| reporter::log::report);
        self.set(|config| config.report_events = Some(level))
    }

    /// Whether the default subscriber also takes the `log` crate's records, as if they were tracing's
    /// events. It then sets that crate's logger, so the program cannot.
    ///
    /// ```
    /// lastword::builder().log_records(true).install()?;
    /// # Ok::<(), lastword::Report>(())
    /// ```
    pub fn log_records(self, on: bool) -> Self {
        self.set(|config| config.log_records = on)
    }

    /// Whether to report fatal signals. It is on by default, and `LASTWORD_CRASH` overrides it.
    pub fn crash_handler(self, on: bool) -> Self {
        self.set(|config| config.crash_handler = on)
    }

    /// How long the ending process waits for its sinks. The default is 2 seconds, the most one day.
    pub fn flush_timeout(self, timeout: Duration) -> Self {
        self.set(|config| config.flush_timeout = timeout.min(Duration::from_secs(24 * 60 * 60)))
    }

    /// Installs the reporter, as [`install`] does.
    ///
    /// # Errors
    ///
    /// As for [`install`], and if this builder configures anything and a reporter is installed already.
    #[track_caller]
    pub fn install(self) -> Result<()> {
        let _installing = INSTALLING.lock().unwrap_or_else(PoisonError::into_inner);
        if config::installed().is_none() {
            self.configure()?;
        } else if self.is_configured {
            bail!("lastword is already installed, so this second configuration cannot take effect");
        } else if panic::is_reporting() {
            return Ok(());
        }
        panic::install();
        exit::take_charge(true);
        if config::get().crash_handler {
            crash::install();
        }
        Ok(())
    }

    fn set(mut self, change: impl FnOnce(&mut Config)) -> Self {
        change(&mut self.config);
        Self { is_configured: true, ..self }
    }

    #[track_caller]
    fn configure(self) -> Result<()> {
        let Self { mut sinks, mut config, .. } = self;
        config.crash_handler = crash_variable()?.unwrap_or(config.crash_handler);
        if sinks.is_empty() && host::clock::IS_BARE {
            bail!(
                "this target has no stderr, so lastword needs a sink, such as `Json::new(writer)`"
            );
        } else if sinks.is_empty() {
            sinks = dispatch::from_environment().wrap_err("installing lastword")?;
        }
        if config.secret_names.iter().any(String::is_empty) {
            bail!("a name to redact needs at least one letter or digit");
        }
        // The harness runs each test on a thread of its own.
        config.is_test = !contain::on_main_thread() && Backtrace::capture().is_in_test();
        config.error_stacks = config.error_backtraces.unwrap_or_else(host::is_tracker_open);
        host::set_captured(config.is_test);
        config.install();
        known::learn_environment();
        dispatch::install(sinks);
        exit::register();
        plain_main::install();
        if config::get().subscriber {
            subscriber::install(reporter::log::print);
        }
        Ok(())
    }
}

impl fmt::Debug for Builder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sinks: Vec<_> = self.sinks.iter().map(|outlet| &outlet.name).collect();
        f.debug_struct("Builder").field("sinks", &sinks).field("config", &self.config).finish()
    }
}

#[track_caller]
fn crash_variable() -> Result<Option<bool>> {
    let Some(value) = host::variable("LASTWORD_CRASH") else { return Ok(None) };
    match host::switch(&value) {
        None => Err(eyre!("LASTWORD_CRASH is `{value}`, but the valid choices are 0 and 1")),
        choice => Ok(choice),
    }
}

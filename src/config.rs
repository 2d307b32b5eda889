//! The settings, which are fixed at install, and the limits and deadlines, which never change.
//! `docs/configuration.md` states them for users.

use std::{env, error::Error, fmt, time::Duration};

use lastword_sinks::{Service, Text, host};
use once_cell::race::OnceBox;

use crate::sys;

/// Causes kept in one chain: half from each end.
pub(crate) const CAUSES: usize = 128;
/// Links followed in search of a root cause, before a chain counts as endless.
pub(crate) const CHAIN_WALK: usize = 1_000_000;
/// Spans kept for one failure: half from each end.
pub(crate) const SPANS: usize = 128;
/// Help entries kept for one failure.
pub(crate) const HELP: usize = 128;
/// Other spans, in which something was said about a failure, that it remembers.
pub(crate) const VISITS: usize = 1024;
/// Related failures kept under one failure.
pub(crate) const RELATED: usize = 128;
/// Related failures kept in one incident, over all levels.
pub(crate) const RELATED_IN_ALL: usize = 512;
/// Levels of related failures.
pub(crate) const RELATED_DEPTH: usize = 16;

/// Bytes in one message or help entry.
pub(crate) const TEXT: usize = 64 << 10;
/// Bytes of an error's `Debug` that are read for its type and its values.
pub(crate) const DEBUG: usize = 1 << 10;
/// Bytes in the part of an input that a snippet marks, and in its name and its label.
pub(crate) const MARKED: usize = 1 << 10;
/// Bytes on each side of that part which are searched for what labels a secret.
pub(crate) const AROUND_MARK: usize = 16 << 10;
/// Bytes in one span field.
pub(crate) const FIELD: usize = 16 << 10;
/// Bytes in one field of a log event that is kept for later incidents.
pub(crate) const EVENT_FIELD: usize = 1 << 10;
/// The most log events that a program can have kept for each request.
pub(crate) const EVENTS: usize = 1024;
/// Ancestors that a span is sure to keep after they have closed, besides the outermost.
pub(crate) const CLOSED_ANCESTORS: usize = 256;
/// Bytes of text in one incident, after which each further text is cut to [`TEXT_WHEN_FULL`].
pub(crate) const TEXT_IN_ALL: usize = 1 << 20;
/// Bytes in one text, once the incident is full.
pub(crate) const TEXT_WHEN_FULL: usize = 256;

/// Distinct secrets whose repetitions are searched for in one incident.
pub(crate) const SECRETS: usize = 1024;

/// Failures in a row after which `collect` gives up on an iterator of no known length.
pub(crate) const FAILURES_IN_A_ROW: usize = 100_000;

/// Settled incidents that the ledger remembers.
pub(crate) const REMEMBERED: usize = 1024;
/// Reported panics that a later incident can follow.
pub(crate) const PANICS: usize = 256;
/// Characters of a panic's message by which it is known.
pub(crate) const PANIC_GIST: usize = 256;
/// The time before a failed `join` in which there must have been just one panic, for it to mean that one.
pub(crate) const LONE_PANIC: Duration = Duration::from_secs(10);

/// The default wait for sinks when the process ends.
const FLUSH: Duration = Duration::from_secs(2);
/// The least that a sink is waited for, so that one with no time left can still fall back.
pub(crate) const GRACE: Duration = Duration::from_millis(100);
/// The wait for a colour terminal's first backtrace, which reads the whole program's debug info.
pub(crate) const TERMINAL: Duration = Duration::from_secs(10);
/// The exit's wait for detached work or a holder's that is still running.
pub(crate) const WORKERS: Duration = Duration::from_millis(250);
/// How long after the last flush other threads' reports are held back.
pub(crate) const LINGER: Duration = Duration::from_millis(500);
/// How long a panic may take to reach its scope before it is reported without it.
pub(crate) const UNWINDING: Duration = Duration::from_secs(2);
/// How often the watcher looks at what is unsettled.
pub(crate) const WATCH: Duration = Duration::from_millis(500);
/// The wait for a lock of the ledger's, which only a thread that has crashed holds for long.
pub(crate) const LEDGER_LOCK: Duration = Duration::from_secs(1);
/// The wait for a span's lock, which only a thread lost in a fork holds for long.
pub(crate) const SPAN_LOCK: Duration = Duration::from_millis(500);

/// What the builder chose, or else what the environment says.
#[derive(Debug)]
pub(crate) struct Config {
    /// Its texts are borrowed, so a clone allocates nothing.
    pub(crate) service: Service,
    pub(crate) tags: Vec<(Text, Text)>,
    pub(crate) host: Option<Text>,
    /// Whether people are shown an error's stack, if anyone has said.
    pub(crate) error_backtraces: Option<bool>,
    /// Whether errors take their stacks, for people or for a sink.
    pub(crate) error_stacks: bool,
    /// Whether people are shown a panic's stack. Other sinks always get it.
    pub(crate) panic_backtraces: bool,
    /// Whether backtraces show source lines.
    pub(crate) full_backtraces: bool,
    pub(crate) subscriber: bool,
    /// How many earlier log events an incident carries.
    pub(crate) events: usize,
    /// The finest level at which log events become incidents.
    pub(crate) report_events: Option<tracing::Level>,
    pub(crate) log_records: bool,
    pub(crate) crash_handler: bool,
    /// Whether a test harness is running the program's code, and owns its output and status.
    pub(crate) is_test: bool,
    pub(crate) coders: Vec<Coder>,
    pub(crate) flush_timeout: Duration,
    pub(crate) redaction: bool,
    /// The names that the program added as labels of secrets, normalized.
    pub(crate) secret_names: Vec<String>,
    /// The names that it exempted, likewise.
    pub(crate) exempt_names: Vec<String>,
}

/// Gives a code to the errors of one type.
pub(crate) struct Coder(pub(crate) Box<CodeOf>);

type CodeOf = dyn Fn(&(dyn Error + 'static)) -> Option<String> + Send + Sync;

impl fmt::Debug for Coder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("..")
    }
}

/// The installed configuration, then the one that serves until there is one. These cells never wait,
/// so a fork cannot leave one half made, and a signal handler may read the first.
static CONFIGS: [OnceBox<Config>; 2] = [const { OnceBox::new() }; 2];

/// The configuration in force.
#[inline]
pub(crate) fn get() -> &'static Config {
    installed().unwrap_or_else(|| CONFIGS[1].get_or_init(|| Config::from_environment().into()))
}

/// The configuration that `install` fixed, if it has been called.
#[inline]
pub(crate) fn installed() -> Option<&'static Config> {
    CONFIGS[0].get()
}

impl Config {
    /// The defaults. `RUST_LIB_BACKTRACE` overrides `RUST_BACKTRACE` for errors.
    #[cold]
    pub(crate) fn from_environment() -> Self {
        let panics = host::variable("RUST_BACKTRACE");
        let errors = host::variable("RUST_LIB_BACKTRACE").or(panics.clone());
        let is_on = |value: &String| host::switch(value) != Some(false);
        let executable = env::current_exe().unwrap_or_default();
        let name = executable.file_stem().map_or("unknown".into(), |stem| stem.to_string_lossy());
        Self {
            service: Service { name: lasting(name), version: None },
            tags: Vec::new(),
            host: sys::host_name().map(lasting),
            error_backtraces: errors.as_ref().map(is_on),
            error_stacks: errors.as_ref().is_some_and(is_on),
            panic_backtraces: panics.as_ref().is_some_and(is_on),
            full_backtraces: panics.iter().chain(&errors).any(|it| it.eq_ignore_ascii_case("full")),
            subscriber: true,
            events: 16,
            report_events: None,
            log_records: false,
            crash_handler: true,
            is_test: false,
            coders: Vec::new(),
            flush_timeout: FLUSH,
            redaction: true,
            secret_names: Vec::new(),
            exempt_names: Vec::new(),
        }
    }

    /// Makes this the configuration for the rest of the process.
    pub(crate) fn install(self) {
        CONFIGS[0].get_or_init(|| self.into());
    }
}

/// Text that every incident can borrow.
pub(crate) fn lasting(text: impl Into<String>) -> Text {
    Text::Borrowed(text.into().leak())
}

//! A failure as plain data. The serde derives here define the JSON format.

mod copy;
pub(crate) mod id;
pub mod paths;
mod snippet;
mod span;
pub(crate) mod text;
pub(crate) mod time;

use std::{sync::Arc, time::SystemTime};

pub use id::IncidentId;
use serde::{Deserialize, Serialize};
pub use snippet::Snippet;
pub(crate) use span::in_order;
pub use span::{Event, Span, Value};
pub use text::Text;

use crate::clock;

/// One failure, as every sink sees it: bounded, redacted, and free of references to the program.
///
/// It serializes to the JSON line and deserializes from it. To test a sink, start from
/// [`Incident::new`] and set the fields that matter.
///
/// ```
/// use lastword_sinks::{Incident, Kind, Span};
///
/// let mut incident = Incident::new(Kind::Error, "reading the config");
/// let mut span = Span::new("load");
/// span.fields.push(("path".into(), "app.toml".into()));
/// incident.spans.push(span.into());
///
/// let line = serde_json::to_string(&incident)?;
/// assert_eq!(serde_json::from_str::<Incident>(&line)?, incident);
/// # Ok::<(), serde_json::Error>(())
/// ```
#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Incident {
    /// The version of the format.
    pub v: u32,
    /// Identifies this incident. Its related failures carry the same id.
    pub id: IncidentId,
    /// When it was reported.
    #[serde(with = "time")]
    pub time: SystemTime,
    /// The severity, for log pipelines that route on it.
    pub level: Level,
    /// The rank.
    pub kind: Kind,
    /// Whether the failure ends the process.
    pub fatal: bool,
    /// The chain on one line.
    pub message: Text,
    /// What failed and why, outermost first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub chain: Vec<Cause>,
    /// Where the report was made.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub location: Option<Location>,
    /// The spans in which it happened, innermost first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub spans: Vec<Arc<Span>>,
    /// Notes, warnings, suggestions and custom sections, in the order they were added.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub help: Vec<Help>,
    /// The places in the program's input that it points to.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub snippets: Vec<Snippet>,
    /// The latest log events of its request, oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub events: Vec<Event>,
    /// The same for every failure with one cause. Sinks show it as `{:016x}` does.
    #[serde(with = "id::hex64")]
    pub fingerprint: u64,
    /// The name of the thread, if it has one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub thread: Option<Text>,
    /// The program's own name for this failure, such as `db.timeout`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub code: Option<Text>,
    /// The exit status that the failure asks for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<u8>,
    /// The program that reported it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub service: Option<Service>,
    /// The process that reported it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pid: Option<u32>,
    /// The name of the machine.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub host: Option<Text>,
    /// The constants that the program puts on every incident, such as its commit.
    #[serde(default, skip_serializing_if = "Vec::is_empty", with = "span::in_order")]
    pub tags: Vec<(Text, Text)>,
    /// The incident that this one continues, such as the panic behind a failed `join`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub follows: Option<IncidentId>,
    /// The OpenTelemetry trace in which it happened.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub trace: Option<Trace>,
    /// How the process died, for [`Kind::Crash`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub crash: Option<Box<Crash>>,
    /// Set on an error that is probably the one a plain `main` returned, in a binary whose symbols
    /// are too few to be sure.
    #[serde(default, skip_serializing_if = "is_default")]
    pub inferred: bool,
    /// How many failures with this fingerprint were held back since the last one that a sink got.
    #[serde(default, skip_serializing_if = "is_default")]
    pub throttled: u64,
    /// How many incidents a full queue turned away. Set only on the incident that says so.
    #[serde(default, skip_serializing_if = "is_default")]
    pub dropped: u64,
    /// What was left out to stay within the limits.
    #[serde(default, skip_serializing_if = "is_default")]
    pub cut: Cut,
    /// Failures that happened alongside this one, highest rank first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub related: Vec<Incident>,
    /// The stack, innermost first.
    #[serde(default, skip_serializing_if = "<[_]>::is_empty")]
    pub backtrace: Arc<[Frame]>,
}

impl Incident {
    /// An incident with one cause, a fresh id and the current time.
    pub fn new(kind: Kind, message: impl Into<Text>) -> Self {
        let message = message.into();
        Self {
            chain: vec![Cause::new(message.clone())],
            message,
            ..Self::blank(kind, IncidentId::random(), clock::now())
        }
    }

    /// An incident that says nothing yet. It allocates nothing.
    #[doc(hidden)]
    #[inline]
    pub fn blank(kind: Kind, id: IncidentId, time: SystemTime) -> Self {
        Self {
            v: 1,
            id,
            time,
            level: kind.into(),
            kind,
            fatal: false,
            message: Text::default(),
            chain: Vec::new(),
            location: None,
            spans: Vec::new(),
            help: Vec::new(),
            snippets: Vec::new(),
            events: Vec::new(),
            fingerprint: 0,
            thread: None,
            code: None,
            exit_code: None,
            service: None,
            pid: None,
            host: None,
            tags: Vec::new(),
            follows: None,
            trace: None,
            crash: None,
            inferred: false,
            throttled: 0,
            dropped: 0,
            cut: Cut::default(),
            related: Vec::new(),
            backtrace: Arc::default(),
        }
    }

    /// How many reports this incident stands for.
    pub(crate) fn count(&self) -> u64 {
        self.dropped.max(1).saturating_add(self.throttled)
    }
}

/// The rank of a failure. Where two meet, the higher leads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// An expected stop, such as the end of input.
    Benign,
    /// A resource that could not be released.
    Cleanup,
    /// An ordinary error.
    Error,
    /// A panic.
    Panic,
    /// A fatal signal.
    Crash,
}

impl Kind {
    /// The name that the JSON line uses.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Benign => "benign",
            Self::Cleanup => "cleanup",
            Self::Error => "error",
            Self::Panic => "panic",
            Self::Crash => "crash",
        }
    }
}

/// The severity of an incident, spelled as tracing spells it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
#[non_exhaustive]
pub enum Level {
    /// A benign stop.
    Info,
    /// Any other failure.
    Error,
}

impl From<Kind> for Level {
    fn from(kind: Kind) -> Self {
        if kind == Kind::Benign { Self::Info } else { Self::Error }
    }
}

/// One link in the chain of causes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Cause {
    /// What this link says.
    pub message: Text,
    /// The type of its error, with the variant or `ErrorKind`, if that is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub r#type: Option<Text>,
    /// Where it was added, if that is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub location: Option<Location>,
}

impl Cause {
    /// A cause with no location.
    pub fn new(message: impl Into<Text>) -> Self {
        Self { message: message.into(), r#type: None, location: None }
    }
}

/// A place in the source code.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Location {
    /// The path, as the compiler saw it.
    pub file: Text,
    /// The line, from 1.
    pub line: u32,
    /// The column, from 1.
    pub column: u32,
}

impl From<&'static std::panic::Location<'static>> for Location {
    #[inline]
    fn from(location: &'static std::panic::Location<'static>) -> Self {
        Self { file: location.file().into(), line: location.line(), column: location.column() }
    }
}

/// Advice attached to a failure.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Help {
    /// What sort of advice it is.
    pub kind: HelpKind,
    /// The advice.
    pub text: Text,
}

/// The sorts of [`Help`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum HelpKind {
    /// Something worth knowing.
    Note,
    /// Something to beware of.
    Warning,
    /// Something to do.
    Suggestion,
    /// A free-form block, such as a child process's output.
    Section,
}

/// The program that reported an incident.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Service {
    /// Its name.
    pub name: Text,
    /// Its version, if it gave one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<Text>,
}

/// A place in an OpenTelemetry trace.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Trace {
    /// The trace.
    #[serde(with = "id::hex128")]
    pub trace_id: u128,
    /// The span within it.
    #[serde(with = "id::hex64")]
    pub span_id: u64,
    /// Whether the trace was sampled, so that a backend has it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub sampled: bool,
}

/// How a process died.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Crash {
    /// The name of the signal or of the Windows exception, such as `SIGSEGV`.
    pub signal: Text,
    /// The address that faulted, in hex.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub address: Option<Text>,
    /// The type of the uncaught C++ exception.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exception: Option<Text>,
}

/// What an incident leaves out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Cut {
    /// Causes missing from the middle of the chain, where one link says so.
    #[serde(skip_serializing_if = "is_default")]
    pub causes: u64,
    /// Whether the chain never ends, so that it has no root cause. Its last link says so.
    #[serde(skip_serializing_if = "is_default")]
    pub cycle: bool,
    /// Spans missing from the exact middle of the list.
    #[serde(skip_serializing_if = "is_default")]
    pub spans: u64,
    /// Help entries missing from the end of the list.
    #[serde(skip_serializing_if = "is_default")]
    pub help: u64,
    /// Related failures that were counted but not kept, with all of theirs.
    #[serde(skip_serializing_if = "is_default")]
    pub related: u64,
    /// Whether the stack was deeper than the backtrace shows.
    #[serde(skip_serializing_if = "is_default")]
    pub backtrace: bool,
    /// Texts that were shortened. Each ends in `…[cut]`.
    #[serde(skip_serializing_if = "is_default")]
    pub texts: u64,
}

/// One call in a backtrace. A frame without symbols has its module and offset instead.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Frame {
    /// The demangled name of the function, without its hash.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub function: Option<Text>,
    /// The source file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<Text>,
    /// The line in that file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    /// The path of the executable or shared library.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub module: Option<Text>,
    /// The address within the module, as `addr2line` takes it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub offset: Option<u64>,
    /// The module's build id, in hex.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub build_id: Option<Text>,
    /// Whether it lies beyond code without unwind tables, where the way on was a guess.
    #[serde(skip_serializing_if = "is_default")]
    pub inferred: bool,
    /// The lines around the call, under `RUST_BACKTRACE=full`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub source: Vec<SourceLine>,
}

/// One line of source code.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SourceLine {
    /// Its number, from 1.
    pub line: u32,
    /// Its text.
    pub text: Text,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

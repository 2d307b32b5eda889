//! The contract between the reporter and whatever prints its incidents.

use std::{error::Error, fmt, io, sync::Arc, time::Duration};

use crate::Incident;

/// Somewhere that incidents go.
///
/// The reporter calls [`emit`](Sink::emit) once per incident, from any thread and from several at
/// once. The incident is already bounded and redacted. Its text is raw, so a sink escapes it for its
/// own medium.
///
/// A sink that returns an error or panics does not stop the others. The reporter says so once,
/// counts the loss, and writes the incident to stderr if no sink took it.
///
/// ```
/// use lastword_sinks::{Incident, Kind, Sink};
/// use std::io;
/// use std::sync::atomic::{AtomicU64, Ordering};
///
/// #[derive(Default)]
/// struct PanicCounter(AtomicU64);
///
/// impl Sink for PanicCounter {
///     fn emit(&self, incident: &Incident) -> io::Result<()> {
///         self.0.fetch_add(u64::from(incident.kind == Kind::Panic), Ordering::Relaxed);
///         Ok(())
///     }
/// }
///
/// let counter = PanicCounter::default();
/// counter.emit(&Incident::new(Kind::Panic, "index out of bounds"))?;
/// assert_eq!(counter.0.into_inner(), 1);
/// # Ok::<(), io::Error>(())
/// ```
pub trait Sink: Send + Sync + 'static {
    /// Takes one incident. Returns an error if the incident is lost.
    fn emit(&self, incident: &Incident) -> io::Result<()>;

    /// Delivers whatever is buffered, and returns within `timeout`. It may be called more than once,
    /// and `emit` may follow it.
    fn flush(&self, timeout: Duration) -> io::Result<()> {
        let _ = timeout;
        Ok(())
    }

    /// The format in which this sink writes to the process's stderr, if it does.
    ///
    /// Log events, notices and crash records on stderr follow this format, and the reporter does not
    /// repeat there what stderr has already shown. A sink that wraps another forwards the call.
    fn stderr_format(&self) -> Option<Format> {
        None
    }
}

/// What a stream carries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Text for people.
    Text,
    /// One JSON object per line.
    Json,
}

macro_rules! forward_sink {
    ($($pointer:ident),*) => {$(
        impl<S: Sink + ?Sized> Sink for $pointer<S> {
            fn emit(&self, incident: &Incident) -> io::Result<()> {
                (**self).emit(incident)
            }

            fn flush(&self, timeout: Duration) -> io::Result<()> {
                (**self).flush(timeout)
            }

            fn stderr_format(&self) -> Option<Format> {
                (**self).stderr_format()
            }
        }
    )*};
}

forward_sink!(Box, Arc);

/// Whether `error` only says that a sink is off, which is no failure to tell of or count.
pub fn is_off(error: &io::Error) -> bool {
    error.get_ref().is_some_and(|inner| inner.is::<Off>())
}

/// The error of a sink that its settings have switched off.
#[derive(Debug)]
pub(crate) struct Off;

impl fmt::Display for Off {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("its settings have switched it off")
    }
}

impl Error for Off {}

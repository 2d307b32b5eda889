//! The systemd journal sink.

mod entry;
#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "elsewhere.rs")]
mod socket;

use std::{
    io::{self, ErrorKind},
    path::{self, Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use socket::Socket;

use crate::{
    Incident, Sink,
    queue::{Answer, Attempt, Queue, Transport},
};

/// How long a flush waits for journald to read what it has been sent.
const CATCH_UP: Duration = Duration::from_millis(250);

/// Sends incidents to the systemd journal, with their location and span fields as journal fields.
/// It needs the `journald` feature.
///
/// It delivers in the [background](crate::SinkExt::background), and what it cannot deliver goes to
/// stderr.
///
/// ```no_run
/// let sink = lastword_sinks::Journald::new()?;
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Debug)]
pub struct Journald(Queue<Journal>);

impl Journald {
    /// Sends to the system's journal. It is an error if there is none.
    pub fn new() -> io::Result<Self> {
        Self::at("/run/systemd/journal/socket")
    }

    /// Sends to the journal that listens on `socket`, such as that of a journal namespace.
    pub fn at(socket: impl AsRef<Path>) -> io::Result<Self> {
        let name = format!("journald at {}", socket.as_ref().display());
        let failure = |error: io::Error| {
            io::Error::new(error.kind(), format!("cannot reach {name}: {error}"))
        };
        let socket = path::absolute(socket).map_err(failure)?;
        Socket::connect(&socket).map_err(failure)?;
        Ok(Self(Queue::new(Journal { name, socket, has_sent: AtomicBool::new(false) })))
    }
}

impl Sink for Journald {
    fn emit(&self, incident: &Incident) -> io::Result<()> {
        self.0.emit(incident)
    }

    fn flush(&self, timeout: Duration) -> io::Result<()> {
        let start = Instant::now();
        self.0.flush(timeout)?;
        // journald looks up a sender's command and unit when it reads the entry, so the process has to
        // be there still. Otherwise `journalctl -u` would miss the very entry that says why it ended.
        let journal = self.0.transport();
        if journal.has_sent.swap(false, Relaxed)
            && let Ok(socket) = Socket::connect(&journal.socket)
        {
            socket.catch_up(
                Instant::now() + CATCH_UP.min(timeout.saturating_sub(start.elapsed()) / 2),
            );
        }
        Ok(())
    }
}

struct Journal {
    name: String,
    socket: PathBuf,
    /// Whether an entry has gone out since the last flush.
    has_sent: AtomicBool,
}

impl Transport for Journal {
    fn destination(&self) -> &str {
        &self.name
    }

    fn send(&self, batch: &[Arc<Incident>]) -> Attempt {
        // A socket for each entry costs little, and outlives neither a restart of journald nor a
        // daemon's closing of its descriptors.
        let entry = entry::encode(&batch[0]);
        self.has_sent.store(true, Relaxed);
        let answer = match Socket::connect(&self.socket).and_then(|socket| socket.send(&entry)) {
            Ok(()) => Answer::Delivered,
            Err(error) => match error.kind() {
                ErrorKind::WouldBlock => Answer::Retry("it is not reading".into()),
                ErrorKind::ConnectionRefused | ErrorKind::NotFound | ErrorKind::Interrupted => {
                    Answer::Retry(error.to_string())
                }
                _ => Answer::Refused(error.to_string()),
            },
        };
        answer.into()
    }
}

//! Stdout and stderr, which the program writes to as well.
//!
//! A pipe or a socket takes a long record in pieces, and only std's lock keeps the program's own lines
//! from coming between them. That lock cannot be tried or waited for under a deadline, and its holder
//! may be waiting for this very report, or be gone after a fork. So another thread waits for it.
//!
//! A short record goes out in one write, without the lock. Taking it for each would need a thread each
//! time, or else could deadlock, and a child that was forked meanwhile would hang in its own `eprintln!`.

use std::{
    io,
    path::Path,
    sync::{
        Arc, Condvar, Mutex, PoisonError,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    thread::{self, JoinHandle},
    time::Duration,
};

use super::{Patience, Stream, os};
use crate::process::PerProcess;

/// How long the program may keep std's lock, while the stream has room, before we do without it for good.
const HELD: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Standard {
    Out = 1,
    Err = 2,
}

/// Our side of one of the two.
struct Side {
    turns: PerProcess<Stream<()>>,
    forgoes_lock: AtomicBool,
}

static SIDES: [Side; 2] =
    [const { Side { turns: PerProcess::new(), forgoes_lock: AtomicBool::new(false) } }; 2];

/// Stops waiting for std's locks. A crash can neither start a thread nor expect one to let go.
pub fn forgo_std_locks() {
    SIDES.iter().for_each(|side| side.forgoes_lock.store(true, Relaxed));
}

impl Standard {
    /// The stream that `path` names. Opening that anew would fail for a socket, and would give a file
    /// a second offset.
    pub(crate) fn named(path: &Path) -> Option<Self> {
        let is = |names: [&str; 3]| names.iter().any(|name| path == Path::new(name));
        let out = is(["/dev/stdout", "/dev/fd/1", "/proc/self/fd/1"]).then_some(Self::Out);
        out.or(is(["/dev/stderr", "/dev/fd/2", "/proc/self/fd/2"]).then_some(Self::Err))
    }

    fn side(self) -> &'static Side {
        &SIDES[self as usize - 1]
    }

    /// Whether a thread is in the middle of a record.
    pub(super) fn is_busy(self) -> bool {
        self.side().turns.get().is_some_and(|turns| turns.try_with(|()| ()).is_none())
    }

    /// Writes one record, with none of the program's output inside it.
    pub(crate) fn write(self, record: &[u8], patience: Patience) -> io::Result<()> {
        self.side().turns.get_or_init(|| Stream::new(())).take_turn_with(patience, |turn| {
            let mut lock = None;
            turn.write(record, |(), bytes, limit| {
                let piece = os::piece(self, bytes)?;
                if piece.len() < bytes.len() && lock.is_none() {
                    lock = Some(self.borrow_lock(limit)?);
                }
                os::write_standard(self, piece, limit)
            })
        })
    }

    /// Has a thread hold std's lock until the result is dropped. Waiting for a reader is up to `limit`.
    #[cold]
    fn borrow_lock(self, limit: Duration) -> io::Result<Option<Loan>> {
        let mut loan = Loan(Arc::default(), None);
        let shared = loan.0.clone();
        let hold = move || {
            let _out = (self == Self::Out).then(|| io::stdout().lock());
            let _err = (self == Self::Err).then(|| io::stderr().lock());
            shared.advance(Stage::Held);
            while !shared.reaches(Stage::Over, HELD) {}
        };
        let may_wait = !self.side().forgoes_lock.load(Relaxed);
        let Some(Ok(thread)) = may_wait.then(|| thread::Builder::new().spawn(hold)) else {
            return Ok(None);
        };
        while !loan.0.reaches(Stage::Held, HELD) {
            if os::wait_for_reader(self, Duration::ZERO).is_ok() {
                self.side().forgoes_lock.store(true, Relaxed);
                return Ok(None);
            }
            // The holder is only waiting for the reader, as we would.
            os::wait_for_reader(self, limit)?;
        }
        loan.1 = Some(thread);
        Ok(Some(loan))
    }
}

/// Std's lock, and the thread that holds it for us once it does.
struct Loan(Arc<Progress>, Option<JoinHandle<()>>);

#[derive(Default)]
struct Progress(Mutex<Stage>, Condvar);

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    #[default]
    Wanted,
    Held,
    Over,
}

impl Progress {
    fn advance(&self, to: Stage) {
        let mut stage = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        *stage = to.max(*stage);
        self.1.notify_all();
    }

    fn reaches(&self, wanted: Stage, within: Duration) -> bool {
        let stage = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let waited = self.1.wait_timeout_while(stage, within, |stage| *stage < wanted);
        *waited.unwrap_or_else(PoisonError::into_inner).0 >= wanted
    }
}

/// The lock is free again before the report returns, since the program may fork next.
impl Drop for Loan {
    fn drop(&mut self) {
        self.0.advance(Stage::Over);
        let _ = self.1.take().map(JoinHandle::join);
    }
}

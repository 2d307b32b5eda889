//! Stdout and stderr, which the program writes to as well.

use std::{io, path::Path};

use super::{Patience, Stream, os};
use crate::process::PerProcess;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Standard {
    Out = 1,
    Err = 2,
}

impl Standard {
    /// The stream that `path` names. Opening that anew would fail for a socket, and would give a file
    /// a second offset.
    pub(crate) fn named(path: &Path) -> Option<Self> {
        let is = |names: [&str; 3]| names.iter().any(|name| path == Path::new(name));
        let out = is(["/dev/stdout", "/dev/fd/1", "/proc/self/fd/1"]).then_some(Self::Out);
        out.or(is(["/dev/stderr", "/dev/fd/2", "/proc/self/fd/2"]).then_some(Self::Err))
    }

    fn turns(self) -> &'static PerProcess<Stream<os::StdLock>> {
        static TURNS: [PerProcess<Stream<os::StdLock>>; 2] = [const { PerProcess::new() }; 2];
        &TURNS[self as usize - 1]
    }

    /// Whether a thread is in the middle of a record.
    pub(super) fn is_busy(self) -> bool {
        self.turns().get().is_some_and(|turns| turns.try_with(|_| ()).is_none())
    }

    /// Writes one record, with none of the program's output inside it, and inside none of its lines.
    pub(crate) fn write(self, record: &[u8], patience: Patience) -> io::Result<()> {
        let turns = self.turns().get_or_init(|| Stream::new(os::StdLock::default()));
        turns.take_turn_with(patience, |turn| {
            let mut held = None;
            turn.write(record, |lock, bytes, limit| {
                if held.is_none() {
                    held = Some(lock.take(self, limit)?);
                }
                os::write_standard(self, bytes, limit)
            })
        })
    }
}

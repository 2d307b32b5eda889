//! A log file that is appended to, and followed when it is rotated.

use std::{
    fs::{self, File},
    io::{self, Read, Seek, SeekFrom},
    mem::{self, ManuallyDrop},
    path::{Path, PathBuf},
    thread,
    time::Duration,
};

use super::{os, turn::Stream};
use crate::{clock::Instant, process::PerProcess, render::escape};

/// The path is looked up before each of the first `CHECKS` records in any `WINDOW`. So a rename is
/// seen at once in a quiet program, and a storm of errors pays for few lookups.
const CHECKS: u32 = 8;
const WINDOW: Duration = Duration::from_millis(10);

pub(crate) struct LogFile {
    path: PathBuf,
    stream: PerProcess<Stream<Option<Opened>>>,
}

/// A descriptor that was ours when it was opened. A daemon closes all its descriptors, and the
/// number then goes to a file of its own, so this one is checked before each use, closing included.
struct Opened {
    file: ManuallyDrop<File>,
    identity: (u64, u64),
    /// Whether it is anything but a regular file.
    is_pipe: bool,
    /// The start of the window and its lookups, or `None` before the first record.
    checks: Option<(Instant, u32)>,
}

impl Opened {
    fn new(path: &Path) -> io::Result<Self> {
        let file = os::open(path)?;
        let metadata = file.metadata()?;
        Ok(Self {
            identity: os::identity(&metadata),
            is_pipe: !metadata.is_file(),
            file: ManuallyDrop::new(file),
            checks: None,
        })
    }

    fn is_ours(&self) -> bool {
        self.file.metadata().is_ok_and(|now| os::identity(&now) == self.identity)
    }

    /// Whether it is time to look, and `path` now names another file or none.
    fn has_moved(&mut self, path: &Path) -> bool {
        let now = Instant::now();
        let (since, count) =
            self.checks.filter(|&(since, _)| now - since < WINDOW).unwrap_or((now, 0));
        self.checks = Some((since, count.saturating_add(1)));
        count < CHECKS
            && !fs::metadata(path).is_ok_and(|named| os::identity(&named) == self.identity)
    }

    /// Whether an earlier run was stopped in the middle of a record, by a full disk for instance.
    fn ends_in_part_of_a_line(&self, path: &Path) -> io::Result<bool> {
        let metadata = self.file.metadata()?;
        if !metadata.is_file() || metadata.len() == 0 {
            return Ok(false);
        }
        let (mut reader, mut last) = (File::open(path)?, [0]);
        reader.seek(SeekFrom::Start(metadata.len() - 1))?;
        reader.read_exact(&mut last)?;
        if last == *b"\n" {
            return Ok(false);
        }
        // Another process may be writing that line at this moment.
        thread::sleep(Duration::from_millis(50));
        Ok(self.file.metadata()?.len() == metadata.len())
    }
}

impl Drop for Opened {
    #[allow(unsafe_code)]
    fn drop(&mut self) {
        if self.is_ours() {
            // SAFETY: the file is not used again.
            unsafe { ManuallyDrop::drop(&mut self.file) }
        }
    }
}

impl LogFile {
    pub(crate) fn open(given: &Path) -> io::Result<Self> {
        let open = || {
            // The program may change its directory before the file is rotated.
            let log = Self { path: std::path::absolute(given)?, stream: PerProcess::new() };
            let mut opened = Some(Opened::new(&log.path)?);
            log.stream.get_or_init(|| Stream::new(opened.take()));
            Ok(log)
        };
        open().map_err(|error| naming("open", given, &error))
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    pub(crate) fn append(&self, record: &[u8]) -> io::Result<()> {
        // A forked child may have lost the right to open the path.
        let inherited = || self.stream.inherited().last()?.1.try_with(mem::take)?;
        let written = self.stream.get_or_init(|| Stream::new(inherited())).take_turn(|turn| {
            // One that is not ours goes first, since its number may be the next to be given out.
            let mut opened = match turn.stream().take().filter(Opened::is_ours) {
                Some(opened) => opened,
                None => Opened::new(&self.path)?,
            };
            let mut is_new = opened.checks.is_none();
            // If the new file cannot be opened, the old one is better than none.
            if opened.has_moved(&self.path)
                && let Ok(new) = Opened::new(&self.path)
            {
                (opened, is_new) = (new, true);
            }
            if is_new {
                turn.set_torn(opened.ends_in_part_of_a_line(&self.path).unwrap_or(false));
            }
            let written = turn.write(record, |_, bytes, limit| {
                if opened.is_pipe {
                    os::wait_for_room(&opened.file, limit)?;
                }
                os::write_file(&opened.file, bytes, limit)
            });
            *turn.stream() = Some(opened);
            written
        });
        written.map_err(|error| naming("write to", &self.path, &error))
    }
}

fn naming(action: &str, path: &Path, error: &io::Error) -> io::Error {
    let shown = escape::Line(&path.to_string_lossy()).to_string();
    io::Error::new(error.kind(), format!("cannot {action} `{shown}`: {error}"))
}

//! Writes under a deadline, and the identity of files, on Unix.
#![allow(unsafe_code)]

use std::{
    fs::{File, Metadata, OpenOptions},
    io::{self, ErrorKind, Write},
    mem::{self, ManuallyDrop},
    os::{
        fd::{AsRawFd, FromRawFd},
        unix::fs::{MetadataExt, OpenOptionsExt},
    },
    path::Path,
    sync::atomic::{AtomicU32, Ordering::Relaxed},
    thread,
    time::{Duration, Instant},
};

use super::standard::Standard;

/// What a pipe with any room takes without blocking.
const ATOMIC: usize = if cfg!(target_os = "linux") { 4096 } else { 512 };

fn borrow(which: Standard) -> ManuallyDrop<File> {
    // SAFETY: the `File` is never dropped, so it only borrows the descriptor, as std's `Stderr` does.
    ManuallyDrop::new(unsafe { File::from_raw_fd(which as i32) })
}

/// Std's lock on stdout or stderr.
///
/// A pipe takes a long record in pieces, and `eprintln!` writes even a short line so. Only this lock keeps
/// the two apart. But its holder may be waiting for this very report, or be gone after a fork, and std
/// offers no way to try it. So it is taken only when it is seen to be free, and is otherwise done without
/// after a while.
#[derive(Default)]
pub(super) struct StdLock {
    /// Whether it has been held ever since a wait for it ran out.
    is_overdue: bool,
}

impl StdLock {
    /// Holds the lock, if it can be had, until the result is dropped. Its holder may only be waiting for
    /// the stream's reader, as we would for up to `patience`.
    #[inline]
    pub(super) fn take(
        &mut self,
        which: Standard,
        patience: Duration,
    ) -> io::Result<impl Sized + use<>> {
        const YIELDS: u32 = 50;
        const NAPS: u32 = 1000;
        for turn in 0..YIELDS + if self.is_overdue { 0 } else { NAPS } {
            if !is_locked(which) {
                self.is_overdue = false;
                let out = (which == Standard::Out).then(|| io::stdout().lock());
                return Ok((out, (which == Standard::Err).then(|| io::stderr().lock())));
            }
            wait_for_room(&borrow(which), patience)?;
            if turn < YIELDS {
                thread::yield_now()
            } else {
                thread::sleep(Duration::from_micros(100))
            }
        }
        self.is_overdue = true;
        Ok((None, None))
    }
}

/// Whether a thread holds std's lock. Each of std's handles is a reference to a `ReentrantLock`, whose
/// third word of 32 bits is its futex, or where there is none, the id of its owner.
///
/// Should std change that, the lock would either never be taken, or be waited for as `eprintln!` does. A
/// test fails on each.
#[inline]
fn is_locked(which: Standard) -> bool {
    // SAFETY: the compiler checks that a handle is one pointer. The lock is a static that holds at least an
    // owner, a mutex and a count, and it is only read.
    let lock: &[AtomicU32; 3] = unsafe {
        match which {
            Standard::Out => mem::transmute::<io::Stdout, &_>(io::stdout()),
            Standard::Err => mem::transmute::<io::Stderr, &_>(io::stderr()),
        }
    };
    lock[2].load(Relaxed) != 0
}

/// Writes as much of `bytes` as the stream is sure to take at once. Other processes share its blocking
/// mode, so that is left alone, and this waits for room first. It asks every time, even of a file, because
/// the program may have put a full pipe in its place since.
pub(super) fn write_standard(
    which: Standard,
    bytes: &[u8],
    patience: Duration,
) -> io::Result<usize> {
    let stream = borrow(which);
    let is_whole = bytes.len() <= ATOMIC || stream.metadata()?.is_file();
    wait_for_room(&stream, patience)?;
    write_file(&stream, if is_whole { bytes } else { &bytes[..ATOMIC] }, patience)
}

/// Writes some of `bytes` to a file that does not block.
pub(super) fn write_file(mut file: &File, bytes: &[u8], patience: Duration) -> io::Result<usize> {
    let mut waiting_since = None;
    loop {
        match file.write(bytes) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                let waited = waiting_since.get_or_insert_with(Instant::now).elapsed();
                wait_for_room(file, patience.checked_sub(waited).ok_or(ErrorKind::TimedOut)?)?;
            }
            result => return result,
        }
    }
}

pub(super) fn wait_for_room(file: &File, patience: Duration) -> io::Result<()> {
    // There nearly always is room, and asking without a timeout spares the kernel a timer.
    let (mut left, mut start) = (Duration::ZERO, None);
    loop {
        let mut request = libc::pollfd { fd: file.as_raw_fd(), events: libc::POLLOUT, revents: 0 };
        // SAFETY: `request` is one valid `pollfd`.
        match unsafe { libc::poll(&mut request, 1, left.as_millis().try_into().unwrap_or(-1)) } {
            0 if start.is_some() => return Err(ErrorKind::TimedOut.into()),
            0 => {}
            -1 if io::Error::last_os_error().kind() == ErrorKind::Interrupted => {}
            // A write would raise SIGPIPE, which kills a program that has restored its default.
            _ if request.revents & libc::POLLERR != 0 => {
                return Err(io::Error::from_raw_os_error(libc::EPIPE));
            }
            // If anything else is wrong, the write will say what.
            _ => return Ok(()),
        }
        left = patience.saturating_sub(start.get_or_insert_with(Instant::now).elapsed());
    }
}

/// Opens `path` to append. A new file is for its owner only.
pub(super) fn open(path: &Path) -> io::Result<File> {
    let mut options = OpenOptions::new();
    options.append(true).create(true).mode(0o600).custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY);
    let file = options.open(path)?;
    // With stderr closed the file could take its number, and its text. A clone never does.
    if file.as_raw_fd() <= libc::STDERR_FILENO { file.try_clone() } else { Ok(file) }
}

/// What tells a file from every other.
pub(super) fn identity(file: &Metadata) -> (u64, u64) {
    (file.dev(), file.ino())
}

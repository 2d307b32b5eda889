//! Plain blocking writes, for systems other than Unix.

use std::{
    fs::{File, Metadata},
    io::{self, Write},
    path::Path,
    time::Duration,
};

use super::standard::Standard;

/// Std's lock on stdout or stderr, which each write takes by itself here.
#[derive(Default)]
pub(super) struct StdLock(());

impl StdLock {
    pub(super) fn take(&mut self, _: Standard, _: Duration) -> io::Result<()> {
        Ok(())
    }
}

/// Goes through std, which alone knows how to write UTF-8 to a Windows console.
pub(super) fn write_standard(which: Standard, bytes: &[u8], _: Duration) -> io::Result<usize> {
    match which {
        Standard::Out => io::stdout().write_all(bytes),
        Standard::Err => io::stderr().write_all(bytes),
    }
    .map(|()| bytes.len())
}

pub(super) fn wait_for_room(_: &File, _: Duration) -> io::Result<()> {
    Ok(())
}

pub(super) fn write_file(mut file: &File, bytes: &[u8], _: Duration) -> io::Result<usize> {
    file.write(bytes)
}

pub(super) fn open(path: &Path) -> io::Result<File> {
    File::options().append(true).create(true).open(path)
}

/// All files look alike here, so renames are not followed.
pub(super) fn identity(_: &Metadata) -> (u64, u64) {
    (0, 0)
}

//! Windows' part of the crash handler: exceptions, C's `abort`, and the calls that need no heap.

mod chain;
mod cxx;
mod fault;
mod timer;

use std::{arch::asm, array, io, ops::Range, os::windows::io::AsRawHandle, ptr};

pub(super) use chain::install;
pub(crate) use chain::uninstall;
pub(super) use cxx::demangle;
pub(super) use fault::Fault;
pub(super) use timer::{TIMEOUT, Timers};
use windows_sys::Win32::{
    Storage::FileSystem::WriteFile,
    System::{
        Memory::{PAGE_GUARD, PAGE_READWRITE, VirtualProtect},
        Threading::GetCurrentThreadId,
    },
};

pub(super) use crate::sys::os::map;

/// The part of a stack that is kept for handling its overflow.
const SPARE: usize = 64 << 10;

pub(super) fn thread_id() -> u32 {
    // SAFETY: the call has no arguments.
    unsafe { GetCurrentThreadId() }
}

/// This thread's `TEB`.
fn thread_record() -> *mut u8 {
    let record;
    // SAFETY: the record holds its own address there.
    unsafe { asm!("mov {}, gs:[0x30]", out(reg) record, options(nostack, preserves_flags)) };
    record
}

/// Passes `copy` the name of this thread. Only one that Rust did not start needs the heap for that.
pub(super) fn thread_name<T>(copy: impl FnOnce(&str) -> T) -> Option<T> {
    std::thread::current().name().map(copy)
}

/// Writes without std's lock.
pub(super) fn write_to_stderr(bytes: &[u8]) -> io::Result<usize> {
    let (stderr, length, mut written) = (io::stderr().as_raw_handle(), bytes.len() as u32, 0);
    // SAFETY: the buffer has that length.
    let failed =
        unsafe { WriteFile(stderr, bytes.as_ptr(), length, &mut written, ptr::null_mut()) } == 0;
    if failed { Err(io::Error::last_os_error()) } else { Ok(written as usize) }
}

/// Makes a page near the end of the stack at `start` raise an exception when touched.
///
/// # Safety
///
/// The stack must be unused, and larger than [`SPARE`].
pub(super) unsafe fn guard(start: usize) {
    // SAFETY: the caller's promise.
    unsafe { VirtualProtect((start + SPARE) as _, 1, PAGE_READWRITE | PAGE_GUARD, &mut 0) };
}

/// Runs `switch`, which moves to `stack` and back. Windows handles no exception on a stack that lies
/// outside the bounds in the thread's own record.
pub(super) fn on_stack<T>(stack: Range<usize>, switch: impl FnOnce() -> T) -> T {
    /// `ExceptionList`, `StackBase`, `StackLimit`, `DeallocationStack` and `GuaranteedStackBytes`.
    const PLACES: [usize; 5] = [0, 8, 16, 0x1478, 0x1748];
    fn swap(new: [usize; 5]) -> [usize; 5] {
        // SAFETY: they are words of this thread's record.
        array::from_fn(|n| unsafe {
            thread_record().add(PLACES[n]).cast::<usize>().replace(new[n])
        })
    }
    // Wine keeps a list of handlers on the stack, which ends in this first value.
    let outer = swap([usize::MAX, stack.end, stack.start, stack.start, SPARE]);
    let output = switch();
    swap(outer);
    output
}

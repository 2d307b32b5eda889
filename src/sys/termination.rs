//! SIGTERM, SIGINT and SIGHUP, borrowed from their default action while a failure is unsettled.
//!
//! The handler only notes the signal and wakes a thread, which delivers and then dies by it. A
//! signal for which the program has a handler is never touched. One that the program takes later
//! may still reach ours, since signal-hook calls the handler that it replaced: then ours does nothing.

use std::{
    ffi::c_int,
    mem, ptr,
    sync::{
        OnceLock,
        atomic::{AtomicI32, AtomicU64, Ordering::SeqCst},
    },
    thread::Thread,
    time::UNIX_EPOCH,
};

use lastword_sinks::host::PerProcess;

const SIGNALS: [c_int; 3] = [libc::SIGTERM, libc::SIGINT, libc::SIGHUP];

#[derive(Default)]
struct Listener {
    thread: OnceLock<Thread>,
    /// The signal that has come, or 0.
    signal: AtomicI32,
    /// When the first came, in milliseconds since 1970.
    came_at: AtomicU64,
}

impl Listener {
    /// Notes `signal`, and returns whether the process may still deliver. Whoever sends a second will not
    /// wait. But one that follows at once is the same, which `timeout` and other parents pass on twice.
    fn admits(&self, signal: c_int) -> bool {
        const ECHO_MILLISECONDS: u64 = 250;
        let now = UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64;
        let first = self.came_at.compare_exchange(0, now, SeqCst, SeqCst).err().unwrap_or(now);
        let _ = self.signal.compare_exchange(0, signal, SeqCst, SeqCst);
        now.abs_diff(first) < ECHO_MILLISECONDS
    }
}

static LISTENER: PerProcess<Listener> = PerProcess::new();

/// Takes each signal that has its default action, to wake `thread`.
pub(crate) fn borrow(thread: &Thread) {
    LISTENER.get_or_init(Listener::default).thread.get_or_init(|| thread.clone());
    // A container's first process ignores these signals by default.
    if std::process::id() != 1 {
        for signal in SIGNALS {
            exchange(signal, libc::SIG_DFL, ours());
        }
    }
}

/// Restores the default action of each signal that is still ours.
pub(crate) fn give_back() {
    for signal in SIGNALS {
        exchange(signal, ours(), libc::SIG_DFL);
    }
}

/// Keeps these signals from this thread, for a program that blocks them to call `sigwait`.
pub(crate) fn block_here() {
    mask(libc::SIG_BLOCK, &SIGNALS);
}

/// Whether one of the signals has come.
pub(crate) fn has_come() -> bool {
    LISTENER.get().is_some_and(|listener| listener.signal.load(SeqCst) != 0)
}

/// Dies by the signal that has come, if one has.
pub(crate) fn obey() {
    if let Some(signal @ 1..) = LISTENER.get().map(|listener| listener.signal.load(SeqCst)) {
        die_by(signal);
    }
}

fn die_by(signal: c_int) {
    // SAFETY: neither call has a pointer, and both are safe in a signal handler.
    unsafe {
        libc::signal(signal, libc::SIG_DFL);
        mask(libc::SIG_UNBLOCK, &[signal]);
        libc::raise(signal);
    }
}

/// It is never inlined, so that it has one address.
#[inline(never)]
extern "C" fn handle(signal: c_int) {
    if action(signal, None).sa_sigaction != ours() {
        return;
    }
    // A forked child has no thread to wake.
    match LISTENER
        .get()
        .filter(|listener| listener.admits(signal))
        .and_then(|listener| listener.thread.get())
    {
        Some(thread) => thread.unpark(),
        None => die_by(signal),
    }
}

fn ours() -> usize {
    handle as *const () as usize
}

/// Sets the handler of `signal` to `new` if it is `old`.
fn exchange(signal: c_int, old: usize, new: usize) {
    let mut wanted = action(signal, None);
    if wanted.sa_sigaction == old {
        (wanted.sa_sigaction, wanted.sa_flags) = (new, libc::SA_RESTART);
        let replaced = action(signal, Some(&wanted));
        // The program may have set its own in between.
        if replaced.sa_sigaction != old {
            action(signal, Some(&replaced));
        }
    }
}

/// The action of `signal`, which `new` replaces.
fn action(signal: c_int, new: Option<&libc::sigaction>) -> libc::sigaction {
    // SAFETY: zeros are a valid action, and a new one has our handler or one that was there.
    unsafe {
        let mut old = mem::zeroed();
        libc::sigaction(signal, new.map_or(ptr::null(), ptr::from_ref), &mut old);
        old
    }
}

fn mask(how: c_int, signals: &[c_int]) {
    // SAFETY: the set is made valid before it is used.
    unsafe {
        let mut set = mem::zeroed();
        libc::sigemptyset(&mut set);
        for &signal in signals {
            libc::sigaddset(&mut set, signal);
        }
        libc::pthread_sigmask(how, &set, ptr::null_mut());
    }
}

//! Stops a step that is out of time. It uses the kernel's timers, because starting a thread needs the heap.

use std::{
    ffi::{c_int, c_void},
    mem, ptr,
    time::Duration,
};

use super::{
    super::{detour, owner},
    action::{Action, Signals},
    fault::FATAL,
};

/// When the process is killed, if a step has blocked the signal that would have ended it.
const KILL_AFTER: Duration = Duration::from_millis(2900);

/// The signal that ends a step. Linux has no use for it, and emulators keep the real-time ones.
pub(crate) const TIMEOUT: c_int = libc::SIGSTKFLT;

pub(crate) struct Timers {
    step: Option<Timer>,
    /// Dropped before the process dies, since it would cut a core dump short.
    _kill: Option<Timer>,
}

impl Timers {
    /// # Safety
    ///
    /// This must be the thread that reports the crash, once, and it must have left its signal stack.
    pub(crate) unsafe fn start() -> Self {
        // The thread's own signal stack holds the crash's context, which a new signal would overwrite.
        let memory = detour::signal_stack();
        let stack = libc::stack_t { ss_sp: memory.start as _, ss_flags: 0, ss_size: memory.len() };
        // SAFETY: nothing else uses that memory.
        unsafe { libc::sigaltstack(&stack, ptr::null_mut()) };

        Action::calling(on_timeout).set(TIMEOUT);
        let kill = Timer::new(libc::SIGKILL);
        if let Some(timer) = &kill {
            timer.set(KILL_AFTER);
        }
        let step = Timer::new(TIMEOUT);
        if step.is_none() {
            Action::default().set(libc::SIGALRM);
            // SAFETY: the call has no pointers.
            unsafe { libc::alarm(2) };
        }
        Self { step, _kill: kill }
    }

    /// The system may have no timer to spare.
    pub(crate) fn is_armed(&self) -> bool {
        self.step.is_some()
    }

    /// Lets only a fault or the timer interrupt the next step. Any other signal's handler might not
    /// return, and SIGPIPE would kill.
    pub(crate) fn prepare(&self) {
        let stoppers = FATAL.iter().map(|&(signal, ..)| signal);
        let stoppers = stoppers.chain([if self.is_armed() { TIMEOUT } else { libc::SIGALRM }]);
        Signals(stoppers.fold(!0, |blocked, signal| blocked & !Signals::of(signal).0)).block_only();
    }

    /// Abandons the step in progress after `limit`. Zero stops the timer.
    pub(crate) fn set(&self, limit: Duration) {
        if let Some(timer) = &self.step {
            timer.set(limit);
        }
    }
}

impl Drop for Timers {
    fn drop(&mut self) {
        // SAFETY: the call has no pointers.
        unsafe { libc::alarm(0) };
    }
}

unsafe extern "C" fn on_timeout(signal: c_int, _: *mut libc::siginfo_t, _: *mut c_void) {
    if owner::is_this_thread() {
        // SAFETY: the step is this thread's, and the process is dying.
        unsafe { detour::abandon(signal) };
    }
}

/// Sends `signal` to this thread a moment from now, and returns whether it could.
pub(super) fn send_soon(signal: c_int) -> bool {
    let Some(timer) = Timer::new(signal) else { return false };
    timer.set(Duration::from_millis(1));
    mem::forget(timer);
    true
}

/// Sends a signal to this thread. The C library's timers may allocate.
struct Timer(c_int);

impl Timer {
    fn new(signal: c_int) -> Option<Self> {
        let mut id: c_int = 0;
        // SAFETY: zeros are a valid event, and both pointers outlive the call.
        let failed = unsafe {
            let mut event: libc::sigevent = mem::zeroed();
            event.sigev_signo = signal;
            event.sigev_notify = libc::SIGEV_THREAD_ID;
            event.sigev_notify_thread_id = super::thread_id() as c_int;
            libc::syscall(libc::SYS_timer_create, libc::CLOCK_MONOTONIC, &event, &mut id)
        };
        (failed == 0).then(|| Self(id))
    }

    /// Zero stops it.
    fn set(&self, after: Duration) {
        let once = [0, 0, after.as_secs(), after.subsec_nanos().into()];
        // SAFETY: the array is the kernel's `itimerspec`: an interval, then a delay.
        unsafe { libc::syscall(libc::SYS_timer_settime, self.0, 0, &once, 0_usize) };
    }
}

impl Drop for Timer {
    fn drop(&mut self) {
        // SAFETY: the timer is ours.
        unsafe { libc::syscall(libc::SYS_timer_delete, self.0) };
    }
}

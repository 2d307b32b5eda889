//! Running the program's own code, such as a `Display` impl or a sink, without trusting it.

use std::{
    cell::Cell,
    panic::{self, AssertUnwindSafe},
};

use lastword_sinks::host::{self, panic_message};

thread_local! {
    static ACTIVE: Cell<bool> = const { Cell::new(false) };
}

/// Runs `f` and turns its panic into the panic's message. The panic hook stays silent meanwhile,
/// because the caller says what happened.
#[inline]
pub(crate) fn contain<T>(f: impl FnOnce() -> T) -> Result<T, String> {
    let outer = ACTIVE.replace(true);
    let result = panic::catch_unwind(AssertUnwindSafe(f));
    ACTIVE.set(outer);
    result.map_err(|payload| {
        let message = panic_message(&*payload).to_owned();
        discard(payload);
        message
    })
}

/// Whether a panic on this thread would be caught by [`contain`].
pub(crate) fn is_active() -> bool {
    ACTIVE.get()
}

/// For a thread that catches and says its own panics.
pub(crate) fn for_the_rest_of_the_thread() {
    ACTIVE.set(true);
}

/// Drops a value whose destructor may panic.
#[cold]
pub(crate) fn discard<T>(value: T) {
    let outer = ACTIVE.replace(true);
    // Dropping that panic's payload could panic in turn, without end.
    std::mem::forget(panic::catch_unwind(AssertUnwindSafe(|| drop(value))));
    ACTIVE.set(outer);
}

/// This thread, unless it is so far into its exit that std has forgotten it.
pub(crate) fn thread() -> Option<std::thread::Thread> {
    contain(std::thread::current).ok()
}

pub(crate) fn on_main_thread() -> bool {
    thread().is_some_and(|thread| thread.name() == Some("main"))
}

/// Tells this thread from the others that are alive. It works until the thread's very end.
#[inline]
pub(crate) fn thread_address() -> usize {
    ACTIVE.with(|own| std::ptr::from_ref(own).addr())
}

/// Which of `count` things this thread uses, so that threads seldom share one.
#[inline]
pub(crate) fn thread_shard(count: usize) -> usize {
    host::mix(thread_address() as u64, 0x9e37_79b9_7f4a_7c15) as usize % count
}

//! Work that nobody will join.

use eyre::Result;

use super::{origin::Origin, task::Task};
use crate::{
    catch::{enclosing::Enclosing, scope::run_in},
    reporter::{exit::Running, report},
};

/// Wraps a closure that nobody will join. It runs in the span in which it was wrapped, and its error or
/// panic is reported once. It is no scope, since it may run for ever: a guard that fails in it is
/// reported at once.
///
/// ```
/// use lastword::prelude::*;
///
/// let janitor = lastword::detach(|| std::fs::remove_file("no-such.tmp").wrap_err("sweeping"));
/// # let thread =
/// std::thread::spawn(janitor);
/// # thread.join().unwrap();
/// ```
pub fn detach<T>(f: impl FnOnce() -> Result<T>) -> impl FnOnce() -> Option<T> {
    let origin = Origin::here();
    move || {
        let _running = Running::begin();
        origin.enter(|| run_in(Enclosing::Detach, f).map_err(report).ok())
    }
}

/// [`detach`] for a future, on any runtime.
///
/// ```
/// use lastword::prelude::*;
///
/// # #[tokio::main] async fn main() {
/// tokio::spawn(lastword::detach_async(async {
///     std::fs::remove_file("no-such.tmp").wrap_err("sweeping")
/// }));
/// # }
/// ```
pub fn detach_async<T>(future: impl Future<Output = Result<T>>) -> impl Future<Output = Option<T>> {
    Task::new(Origin::here(), Enclosing::Detach, future, |failure| _ = report(failure))
}

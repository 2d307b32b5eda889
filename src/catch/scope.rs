//! Scopes: a result, a panic and the failures of destructors become one value.

use std::{
    any::Any,
    panic::{AssertUnwindSafe, catch_unwind},
    pin::Pin,
    task::{self, Poll},
    time::Duration,
};

use eyre::{Report, Result};
use pin_project_lite::pin_project;

use crate::{
    capture::{context::Ranked, merge::Merged},
    catch::{enclosing, enclosing::Enclosing, panic},
    reporter::{self, ledger::ledger},
};

/// Runs `f`, and returns its error, its panic and the failures of the [guards](crate::Guard) dropped
/// inside it as one `Report`.
///
/// The highest rank leads, and the others are its related failures. Nothing is printed: the caller
/// owns the result. If `f` succeeds but a guard fails, its value is dropped.
///
/// ```
/// use lastword::{Guard, Kind, prelude::*};
///
/// let result = lastword::scope(|| {
///     let _lease = Guard::with("shard-7", |shard| bail!("{shard} is still busy"));
///     Ok(())
/// });
/// assert_eq!(result.unwrap_err().kind(), Kind::Cleanup);
/// ```
#[inline]
pub fn scope<T>(f: impl FnOnce() -> Result<T>) -> Result<T> {
    run_in(Enclosing::Scope, f)
}

/// Runs `f` in a new scope, or as detached work.
#[inline]
pub(crate) fn run_in<T>(own: Enclosing, f: impl FnOnce() -> Result<T>) -> Result<T> {
    match within(own, f) {
        (Ok(result), own) if own.id().is_none() => result,
        (ending, own) => settle(ending, own),
    }
}

/// [`scope`] for a future. It needs no runtime, and the future may move between threads.
///
/// If it is cancelled, nobody is left to take its failures. They join the enclosing scope, or else are
/// reported.
///
/// ```
/// use lastword::{Guard, Kind, prelude::*};
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() {
/// let result = lastword::scope_async(async {
///     let _lease = Guard::with("shard-7", |shard| bail!("{shard} is still busy"));
///     tokio::task::yield_now().await;
///     Ok(())
/// });
/// assert_eq!(result.await.unwrap_err().kind(), Kind::Cleanup);
/// # }
/// ```
pub fn scope_async<T>(future: impl Future<Output = Result<T>>) -> impl Future<Output = Result<T>> {
    Scoped::new(Enclosing::Scope, future)
}

type Ending<T> = std::result::Result<T, Box<dyn Any + Send>>;

/// Runs `f` enclosed by `own`, and returns what has become of that.
#[inline]
fn within<T>(own: Enclosing, f: impl FnOnce() -> T) -> (Ending<T>, Enclosing) {
    let outer = enclosing::replace(own);
    let ending = catch_unwind(AssertUnwindSafe(f));
    (ending, enclosing::replace(outer))
}

/// Merges how a scope ended with the failures that waited in it.
#[cold]
#[inline(never)]
fn settle<T>(ending: Ending<Result<T>>, own: Enclosing) -> Result<T> {
    let result = resolve(ending, own).and_then(|result| result);
    let mut merged = own.id().map_or_else(Merged::default, |id| reporter::take(id, || ()));
    let value = match result {
        Ok(value) if merged.kind().is_none() => return Ok(value),
        Ok(value) => Some(value),
        Err(failure) => {
            merged.add(Ranked::new(failure), true);
            None
        }
    };
    // The value may hold guards too.
    if let Some(Err(failure)) = value.map(discard) {
        merged.add(Ranked::new(failure), false);
    }
    Err(merged.into_report().expect("a failure has been merged"))
}

fn discard<T>(value: T) -> Result<()> {
    let mut value = Some(value);
    // Through `dyn`, or `scope` would instantiate itself without end.
    let drop_it: &mut dyn FnMut() -> Result<()> = &mut || {
        value = None;
        Ok(())
    };
    scope(drop_it)
}

/// Turns a payload into its report. A panic that the program caught itself is reported here.
#[inline]
fn resolve<T>(ending: Ending<T>, own: Enclosing) -> std::result::Result<T, Report> {
    let waiting = own.id().and_then(|id| ledger().take_panic(id, Duration::ZERO));
    match ending {
        Ok(value) => {
            if let Some(survived) = waiting {
                panic::deliver(survived, false);
            }
            Ok(value)
        }
        Err(payload) => Err(panic::caught(payload, waiting)),
    }
}

pin_project! {
    /// [`run_in`] for a future.
    pub(crate) struct Scoped<F> {
        #[pin]
        future: Option<F>,
        own: Enclosing,
    }

    impl<F> PinnedDrop for Scoped<F> {
        fn drop(this: Pin<&mut Self>) {
            if let Err(failure) = this.cancel() {
                enclosing::abandon(failure);
            }
        }
    }
}

impl<F> Scoped<F> {
    pub(crate) fn new(own: Enclosing, future: F) -> Self {
        Self { future: Some(future), own }
    }

    /// Drops the future unless it has finished, and returns the failures so far.
    pub(crate) fn cancel(self: Pin<&mut Self>) -> Result<()> {
        if self.future.is_some() { self.end(Ok(())) } else { Ok(()) }
    }

    /// Drops the future inside the scope, since it may still own guards, and settles the scope.
    fn end<T>(self: Pin<&mut Self>, result: Result<T>) -> Result<T> {
        let mut this = self.project();
        match within(*this.own, || this.future.set(None)) {
            (Ok(()), own) if own.id().is_none() => result,
            (Ok(()), own) => settle(Ok(result), own),
            (Err(payload), own) => {
                let panic = settle::<()>(Err(payload), own);
                Err(crate::capture::merge::all([result.and_then(discard), panic]).unwrap_err())
            }
        }
    }
}

impl<T, F: Future<Output = Result<T>>> Future for Scoped<F> {
    type Output = Result<T>;

    fn poll(mut self: Pin<&mut Self>, context: &mut task::Context<'_>) -> Poll<Result<T>> {
        let this = self.as_mut().project();
        let future = this.future.as_pin_mut().expect("a scope was polled after it had finished");
        let (ending, own) = within(*this.own, || future.poll(context));
        *this.own = own;
        match resolve(ending, own) {
            Ok(Poll::Pending) => Poll::Pending,
            Ok(Poll::Ready(result)) => Poll::Ready(self.end(result)),
            Err(panic) => Poll::Ready(self.end(Err(panic))),
        }
    }
}

//! A future that is polled and dropped in its spawner's surroundings, and hands its failure over.

use std::{
    pin::Pin,
    task::{Context, Poll},
};

use eyre::{Report, Result};
use pin_project_lite::pin_project;

use super::origin::Origin;
use crate::{
    catch::{enclosing::Enclosing, scope::Scoped},
    reporter::exit::Running,
};

pin_project! {
    pub(super) struct Task<F, H>
    where
        H: Fn(Report),
    {
        #[pin]
        future: Scoped<F>,
        origin: Origin,
        on_failure: H,
    }

    impl<F, H> PinnedDrop for Task<F, H>
    where
        H: Fn(Report),
    {
        fn drop(this: Pin<&mut Self>) {
            let this = this.project();
            this.origin.enter(|| this.future.cancel().unwrap_or_else(&*this.on_failure));
        }
    }
}

impl<F, H: Fn(Report)> Task<F, H> {
    pub(super) fn new(origin: Origin, own: Enclosing, future: F, on_failure: H) -> Self {
        Self { future: Scoped::new(own, future), origin, on_failure }
    }
}

impl<T, F: Future<Output = Result<T>>, H: Fn(Report)> Future for Task<F, H> {
    type Output = Option<T>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<T>> {
        let this = self.project();
        let finish = |result: Result<T>| result.map_err(&*this.on_failure).ok();
        let _running = Running::begin();
        this.origin.enter(|| this.future.poll(context).map(finish))
    }
}

//! What a background sink has to provide: one attempt at sending a batch.

use std::{sync::Arc, time::Duration};

use crate::Incident;

/// Sends incidents somewhere. It runs on the delivery thread, and may block there.
pub(crate) trait Transport: Send + Sync + 'static {
    /// The most incidents that one call to [`send`](Self::send) takes.
    const BATCH: usize = 1;

    /// Whether the destination is an error tracker, which shows a stack with each error.
    const IS_TRACKER: bool = false;

    /// Names the destination in messages. It holds no credentials.
    fn destination(&self) -> &str;

    /// Makes one attempt to deliver `batch`, which is never empty.
    fn send(&self, batch: &[Arc<Incident>]) -> Attempt;
}

/// How an attempt went.
pub(crate) struct Attempt {
    pub(crate) answer: Answer,
    /// How long the receiver asked to be left alone.
    pub(crate) pause: Option<Duration>,
}

/// What became of a batch. A failure carries its reason.
pub(crate) enum Answer {
    Delivered,
    /// It may get through later.
    #[cfg_attr(
        not(any(feature = "otlp", feature = "sentry", feature = "journald")),
        allow(dead_code)
    )]
    Retry(String),
    /// It must not be sent again.
    Refused(String),
    /// The sink is switched off, which is no failure to tell of.
    Off,
}

impl From<Answer> for Attempt {
    fn from(answer: Answer) -> Self {
        Self { answer, pause: None }
    }
}

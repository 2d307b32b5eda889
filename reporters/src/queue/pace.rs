//! When to try again after a failure, and when to stop holding incidents for it.

use std::{
    hash::{BuildHasher, RandomState},
    time::Duration,
};

use crate::clock::Instant;

const FIRST_BACKOFF: Duration = Duration::from_millis(100);
const LONGEST_BACKOFF: Duration = Duration::from_secs(5);
/// How long an outage may last before incidents go to stderr instead of waiting for its end.
const LONGEST_OUTAGE: Duration = Duration::from_secs(30);
/// The longest pause that a receiver can ask for.
const LONGEST_PAUSE: Duration = Duration::from_secs(24 * 60 * 60);

#[derive(Default)]
pub(super) struct Pace(Option<Outage>);

struct Outage {
    since: Instant,
    backoff: Duration,
    /// The end of our own backoff.
    retry_at: Instant,
    /// The end of the pause that the receiver asked for.
    allowed_at: Instant,
}

impl Pace {
    /// The time of the next attempt, if that is still to come.
    pub(super) fn resume_at(&self) -> Option<Instant> {
        self.0.as_ref().map(Outage::resume_at).filter(|&at| at > Instant::now())
    }

    /// Whether the next attempt comes too late in the outage to be waited for.
    pub(super) fn is_hopeless(&self) -> bool {
        self.0.as_ref().is_some_and(|outage| outage.resume_at() > outage.since + LONGEST_OUTAGE)
    }

    /// Records an attempt that began at `start`, and whether it is to be repeated.
    pub(super) fn record(&mut self, start: Instant, retry: bool, pause: Option<Duration>) {
        // After a long time with nothing to send, a failure begins a new outage.
        let outage = self.0.take().filter(|outage| start < outage.resume_at() + LONGEST_OUTAGE);
        if !retry && pause.is_none() {
            return;
        }
        let (since, backoff) = match outage {
            Some(outage) if retry => (outage.since, LONGEST_BACKOFF.min(outage.backoff * 2)),
            _ => (start, FIRST_BACKOFF),
        };
        // Jitter keeps a fleet that lost its collector from coming back all at once.
        let now = Instant::now();
        let jitter = 0.75 + f64::from(RandomState::new().hash_one(now) as u8) / 512.0;
        let allowed_at = now + pause.unwrap_or_default().min(LONGEST_PAUSE);
        self.0 =
            Some(Outage { since, backoff, retry_at: now + backoff.mul_f64(jitter), allowed_at });
    }

    /// Cuts our own backoff short. A pause that the receiver asked for stands.
    pub(super) fn hurry(&mut self) {
        if let Some(outage) = &mut self.0 {
            (outage.retry_at, outage.backoff) = (Instant::now(), FIRST_BACKOFF / 2);
        }
    }
}

impl Outage {
    fn resume_at(&self) -> Instant {
        self.retry_at.max(self.allowed_at)
    }
}

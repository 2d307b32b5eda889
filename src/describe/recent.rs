//! The secrets of recent failures.
//!
//! Some ways of turning a failure into text pass us by: the `Display` of a boxed report or of one of its
//! causes, and the message of a panic inside tokio's `JoinError`. That text is usually reported next.
//! Any report may repeat a recent failure's generated secrets. Its weak ones count only for an incident
//! that is known to follow it, or a text that quotes it.

use super::{
    redact::{Secrets, panics},
    spans,
};
use crate::capture::spans::{Snapshot, for_each_recent, open_anywhere};

/// A panic in no span may be on a pool's thread, at work for any of the open ones.
pub(crate) fn remember_panic(message: &str, spans: &Snapshot) {
    let mut secrets = secrets_of(spans);
    if spans.is_empty() {
        for open in open_anywhere() {
            let mut generated = Secrets::default();
            generated.extend_generated(&secrets_of(&open));
            if !generated.is_empty() && generated.without_repetitions(message).is_some() {
                secrets.extend(&generated);
            }
        }
    }
    panics::remember(message, secrets);
}

/// Adds the generated secrets of this thread's last errors, and of the last panics, to `secrets`, which has
/// those of `known` already.
#[inline]
pub(crate) fn learn_secrets(secrets: &mut Secrets, known: Option<&Snapshot>) {
    for_each_recent(|spans| {
        if known.is_none_or(|known| !known.is(spans)) {
            secrets.extend_generated(&secrets_of(spans));
        }
    });
    panics::learn_generated(secrets);
}

#[inline]
fn secrets_of(snapshot: &Snapshot) -> Secrets {
    let mut secrets = Secrets::default();
    spans::learn_secrets(snapshot, &mut secrets);
    secrets
}

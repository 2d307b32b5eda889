//! The secrets of recent panics, whose messages are usually picked up by another thread.

use std::{collections::VecDeque, sync::Mutex};

use lastword_sinks::host::{self, PerProcess};
use once_cell::race::OnceBox;

use super::{
    Secrets,
    repeats::{self, Rarity},
};
use crate::config;

/// How many panics' generated secrets are removed from all that follows.
const GENERATED: usize = 16;

/// Until a panic has had secrets, nothing takes a lock.
static PANICS: OnceBox<PerProcess<Mutex<Panics>>> = OnceBox::new();

/// Newest first.
#[derive(Default)]
struct Panics {
    generated: VecDeque<Secrets>,
    /// The messages that repeat a secret, as tokio's `JoinError` quotes them, each with its secrets.
    quoted: VecDeque<(String, Secrets)>,
}

/// Remembers a panic that says `message`, in spans that have these `secrets`.
pub(crate) fn remember(message: &str, secrets: Secrets) {
    if secrets.is_empty() && PANICS.get().is_none() {
        return;
    }
    let quoted = format!("{:?}", host::cut(message, config::PANIC_GIST));
    let repeats_one = !secrets.is_empty() && secrets.without_repetitions(message).is_some();
    let mut generated = Secrets::default();
    generated.extend_generated(&secrets);

    let mut panics = PANICS.get_or_init(|| Box::new(PerProcess::new())).lock();
    if !generated.is_empty() {
        panics.generated.truncate(GENERATED - 1);
        panics.generated.push_front(generated);
    }
    // If another request can say the same without that password, it was in the message by chance.
    panics.quoted.retain(|(earlier, _)| *earlier != quoted || quoted.len() >= config::PANIC_GIST);
    if repeats_one {
        panics.quoted.truncate(config::PANICS - 1);
        panics.quoted.push_front((quoted, secrets));
    }
}

/// Adds the generated secrets of the last panics to `secrets`.
#[inline]
pub(crate) fn learn_generated(secrets: &mut Secrets) {
    if let Some(panics) = PANICS.get() {
        for of_panic in &panics.lock().generated {
            secrets.extend(of_panic);
        }
    }
}

/// Adds all the secrets of each panic that `text` quotes to `secrets`.
#[inline]
pub(super) fn learn_quoted(text: &str, secrets: &mut Secrets) {
    #[cold]
    fn search(panics: &Panics, text: &str, secrets: &mut Secrets) {
        for (quoted, of_panic) in &panics.quoted {
            let mut is_quoted = false;
            // A cut text may end with any quote.
            let mut found = |at: std::ops::Range<usize>| is_quoted |= at.len() > 1;
            repeats::each(text, quoted.as_bytes(), Rarity::Generated, &mut found);
            if is_quoted {
                secrets.extend(of_panic);
            }
        }
    }
    if let Some(panics) = PANICS.get()
        && (text.contains("panicked") || text.contains("Panic("))
    {
        search(&panics.lock(), text, secrets);
    }
}

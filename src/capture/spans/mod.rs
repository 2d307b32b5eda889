//! The store of spans and log events, which the layer and the default subscriber both feed.
//!
//! | File | Holds |
//! |---|---|
//! | `recorder` | what either of them calls, and `layer` the layer itself |
//! | `store`, `table` | a span's life, and the open spans by key |
//! | `node`, `fields`, `budget` | a span's data, which errors share, and what formatting it may cost |
//! | `request`, `events` | what the spans under one root share |
//! | `entered` | each thread's own state |
//! | `shared`, `lock` | the counted pointer and the lock that all this is built on |
//! | `snapshot` | what an error takes, and `foreign` the same from a subscriber without the layer |

mod budget;
mod entered;
mod events;
mod fields;
mod foreign;
mod layer;
mod lock;
mod node;
#[cfg(feature = "opentelemetry")]
pub(crate) mod otel;
mod recorder;
mod request;
mod shared;
mod snapshot;
mod store;
mod table;

use std::{mem::ManuallyDrop, time::Duration};

pub(crate) use entered::{Keys, bridged, for_each_recent, relay};
pub(crate) use events::{Logged, is_kept};
pub(crate) use fields::Fields;
pub(crate) use foreign::hint;
pub use layer::layer;
pub(crate) use node::{Memo, Node};
pub(crate) use recorder::{FINEST_SPAN, REPORT, Recorder, is_wanted};
pub(crate) use snapshot::Snapshot;
use tracing::{Metadata, dispatcher};

/// The spans that this thread is in, for an error.
#[inline]
pub(crate) fn snapshot() -> Snapshot {
    match store::share(entered::current(None)) {
        Some((chain, request)) if !is_bridged() => {
            let chain = request.up_to_date(chain);
            entered::remember(&chain);
            Snapshot::new(chain, request.events())
        }
        _ => unusual_snapshot(),
    }
}

/// For a thread that has crossed a bridge, or is in none of the store's spans.
#[inline(never)]
fn unusual_snapshot() -> Snapshot {
    let Some(spans) = here() else {
        let foreign = dispatcher::get_default(foreign::snapshot);
        return foreign.unwrap_or_else(|| Snapshot::new(node::Chain::NONE, entered::events()));
    };
    for chain in spans.chains().rev() {
        entered::remember(chain);
    }
    spans
}

/// The spans that this thread is in, unless `known` has them as they are now.
#[inline]
pub(crate) fn snapshot_beyond(known: &Snapshot) -> Option<Snapshot> {
    #[inline(never)]
    fn look(current: u64, known: &Snapshot) -> Option<Snapshot> {
        if current == table::NO_SPAN {
            return dispatcher::get_default(|dispatch| foreign::snapshot_beyond(dispatch, known));
        }
        Some(snapshot()).filter(|spans| !known.includes(spans))
    }
    let current = entered::current(None);
    if !is_bridged() && known.is_unchanged_span(current) { None } else { look(current, known) }
}

/// The spans that any thread has open, up to some thousands of the newest.
pub(crate) fn open_anywhere() -> impl Iterator<Item = Snapshot> {
    table::newest().filter_map(store::snapshot)
}

#[inline]
fn is_bridged() -> bool {
    entered::with(|thread| thread.bridges.try_borrow().is_ok_and(|bridges| !bridges.is_empty()))
}

/// The spans of the store that this thread is in.
fn here() -> Option<Snapshot> {
    let inner = store::snapshot(entered::current(None))?;
    entered::with(|thread| {
        let bridges = thread.bridges.try_borrow().ok()?;
        let outer = bridges.iter().rev().filter_map(|key| store::snapshot(*key));
        Some(outer.fold(inner, |inner, outer| inner.inside(&outer)))
    })
}

/// Shows `visit` the spans that this thread is in, innermost first, and returns whether it saw them
/// all. It allocates nothing, frees nothing and waits on no lock.
#[allow(dead_code, reason = "only some platforms have a crash handler")]
pub(crate) fn peek(mut visit: impl FnMut(&'static Metadata<'static>, &Fields)) -> bool {
    let share = |span: &mut table::Open| ManuallyDrop::new(span.chain.clone());
    table::within(Duration::ZERO, entered::current(None), share).is_some_and(|chain| {
        let mut nodes = chain.iter().flat_map(|chain| chain.iter());
        nodes.all(|node| node.peek(|fields| visit(node.metadata, fields)).is_some())
    })
}

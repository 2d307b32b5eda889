//! The frames of stacks that were reported before.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use lastword_sinks::{
    Frame,
    host::{PerProcess, lock_within},
};

use super::site::Site;
use crate::capture::{contain, spread::SpreadMap};

/// Threads are spread over this many caches, so that they seldom share a lock or a reference count.
const SHARDS: usize = 16;

/// A cache starts again when it holds this many frames and sites.
const CAPACITY: usize = 16_384;

const SPREAD: u64 = 0x9e37_79b9_7f4a_7c15;

/// Nothing slow happens under a cache's lock.
const PATIENCE: Duration = Duration::from_millis(1);

#[derive(Default)]
#[repr(align(128))]
struct Shard(Mutex<Stacks>);

#[derive(Default)]
struct Stacks {
    by_hash: SpreadMap<u64, Stack>,
    size: usize,
}

struct Stack {
    sites: Box<[Site]>,
    full: bool,
    frames: Arc<[Frame]>,
}

/// The frames that `resolve` gave for these arguments, now or earlier. It also says whether they are
/// worth keeping.
pub(super) fn get_or_resolve(
    sites: &[Site],
    full: bool,
    resolve: impl FnOnce() -> Option<(Vec<Frame>, bool)>,
) -> Option<Arc<[Frame]>> {
    let hash = hash(sites);
    let shard = this_threads_shard();
    if let Some(stacks) = lock_within(shard, PATIENCE)
        && let Some(stack) = stacks.by_hash.get(&hash)
        && stack.full == full
        && *stack.sites == *sites
    {
        return Some(stack.frames.clone());
    }

    let (frames, is_final) = resolve()?;
    let frames = Arc::<[Frame]>::from(frames);
    if is_final && let Some(mut stacks) = lock_within(shard, PATIENCE) {
        if stacks.size >= CAPACITY {
            *stacks = Stacks::default();
        }
        stacks.size += sites.len() + frames.len();
        stacks.by_hash.insert(hash, Stack { sites: sites.into(), full, frames: frames.clone() });
    }
    Some(frames)
}

fn this_threads_shard() -> &'static Mutex<Stacks> {
    static CACHES: PerProcess<[Shard; SHARDS]> = PerProcess::new();
    &CACHES.get_or_init(Default::default)[contain::thread_shard(SHARDS)].0
}

fn hash(sites: &[Site]) -> u64 {
    // Only the rotation and the addition depend on the previous step.
    let add = |hash: u64, site: &Site| {
        hash.rotate_left(5).wrapping_add((site.0 as u64).wrapping_mul(SPREAD))
    };
    sites.iter().fold(0, add)
}

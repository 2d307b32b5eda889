//! The open spans of all subscribers, by key.
//!
//! A program can hand a subscriber any id: one that has closed, or another subscriber's. So an id is
//! never an address. It is looked up here, and one that names nothing does nothing.
//!
//! The low bits of a key choose a slot, which has its own lock and cache line. One span lies in the slot
//! itself, and any others in a list that is freed with the last of them. The slot's `key` says who may
//! touch the first:
//!
//! - [`NO_SPAN`], or a span's key: whoever holds the lock.
//! - [`RESERVED`]: only the thread that closed the last span there, and has the [`Reservations`] entry.
//!   A thread keeps reusing the same few slots, and so opens its spans without a lock.
#![allow(unsafe_code)]

use std::{
    cell::{Cell, UnsafeCell},
    mem::ManuallyDrop,
    sync::atomic::{
        AtomicU64,
        Ordering::{Acquire, Release},
    },
    time::Duration,
};

use super::{entered, lock::Lock, node::Chain, request::SharedRequest};
use crate::config;

pub(super) const NO_SPAN: u64 = 0;
const RESERVED: u64 = u64::MAX;
pub(super) const SLOTS: usize = 4096;

/// What is kept for a span until it closes.
pub(super) struct Open {
    /// How many `Span` values name it. Under the layer the registry counts them, and this stays 1.
    pub(super) handles: usize,
    pub(super) chain: Chain,
    pub(super) request: SharedRequest,
}

/// Sorted by key. It is boxed because a table of zeros takes no room in the binary.
type Others = Option<Box<Vec<(u64, Open)>>>;

#[repr(align(64))]
struct Slot {
    key: AtomicU64,
    /// It owns its contents only while `key` is a span's.
    first: UnsafeCell<ManuallyDrop<Open>>,
    others: Lock<Others>,
}

// SAFETY: `first` is only reached under the rules at the top of this file, and `Open` is `Send`.
unsafe impl Sync for Slot {}

static TABLE: [Slot; SLOTS] = [const {
    let vacant = Open { handles: 0, chain: Chain::NONE, request: SharedRequest::NONE };
    let first = UnsafeCell::new(ManuallyDrop::new(vacant));
    Slot { key: AtomicU64::new(NO_SPAN), first, others: Lock::new(None) }
}; SLOTS];

/// The slots that one thread has reserved.
pub(super) struct Reservations([Cell<Option<&'static Slot>>; 16]);

impl Reservations {
    pub(super) const fn new() -> Self {
        Self([const { Cell::new(None) }; 16])
    }

    #[inline]
    fn entry(&self, key: u64) -> &Cell<Option<&'static Slot>> {
        &self.0[key as usize % self.0.len()]
    }

    pub(super) fn cancel_all(&self) {
        for slot in self.0.iter().filter_map(Cell::take) {
            slot.key.store(NO_SPAN, Release);
        }
    }
}

/// Returns `None` for a key that no span can have.
#[inline]
fn slot(key: u64) -> Option<&'static Slot> {
    (key != NO_SPAN && key != RESERVED).then(|| &TABLE[key as usize % SLOTS])
}

#[inline(always)]
pub(super) fn insert(key: u64, chain: Chain, request: SharedRequest) {
    let Some(slot) = slot(key) else { return };
    let is_reserved = entered::with(|thread| {
        let entry = thread.reservations.entry(key);
        entry.get().is_some_and(|reserved| std::ptr::eq(reserved, slot)) && entry.take().is_some()
    });
    if !is_reserved {
        return slot.insert(key, chain, request);
    }
    // SAFETY: the slot is reserved for this thread, until the store below.
    unsafe { *slot.first.get() = ManuallyDrop::new(Open { handles: 1, chain, request }) };
    slot.key.store(key, Release);
}

/// Runs `f` on the span, if it is open. `f` holds a [`Lock`].
#[inline]
pub(super) fn with<R>(key: u64, f: impl FnOnce(&mut Open) -> R) -> Option<R> {
    within(config::SPAN_LOCK, key, f)?
}

/// As [`with`]. The outer `None` says that the slot stayed locked.
#[inline]
pub(super) fn within<R>(
    patience: Duration,
    key: u64,
    f: impl FnOnce(&mut Open) -> R,
) -> Option<Option<R>> {
    let Some(slot) = slot(key) else { return Some(None) };
    slot.others.within(patience, |others| {
        Some(f(if slot.key.load(Acquire) == key {
            // SAFETY: the slot has a span, and this thread holds the lock.
            unsafe { &mut *slot.first.get() }
        } else {
            let at = position(others, key)?;
            &mut others.as_mut()?[at].1
        }))
    })
}

/// The newest open span of each slot.
pub(super) fn newest() -> impl Iterator<Item = u64> {
    TABLE.iter().map(|slot| slot.key.load(Acquire)).filter(|&key| slot(key).is_some())
}

/// Gives up one handle, and returns what the span held if that was the last.
#[inline(always)]
pub(super) fn release(key: u64) -> Option<(Chain, SharedRequest)> {
    let (slot, reserves) = (slot(key)?, entered::will_be_freed());
    let release = |others: &mut Others| {
        if slot.key.load(Acquire) != key {
            return release_other(others, key);
        }
        // SAFETY: the slot has a span, and this thread holds the lock.
        let span = unsafe { &mut *slot.first.get() };
        span.handles -= 1;
        if span.handles > 0 {
            return None;
        }
        // SAFETY: the store below ends the slot's ownership.
        let Open { chain, request, .. } = unsafe { ManuallyDrop::take(span) };
        slot.key.store(if reserves { RESERVED } else { NO_SPAN }, Release);
        if reserves
            && let Some(earlier) =
                entered::with(|it| it.reservations.entry(key).replace(Some(slot)))
        {
            earlier.key.store(NO_SPAN, Release);
        }
        Some((chain, request))
    };
    slot.others.with(release)?
}

impl Slot {
    /// The new span goes first if it can, because most spans close soon.
    #[inline(never)]
    fn insert(&self, key: u64, chain: Chain, request: SharedRequest) {
        self.others.with(|others| {
            let mut other = (key, Open { handles: 1, chain, request });
            let earlier = self.key.load(Acquire);
            if earlier != RESERVED {
                // SAFETY: the slot is not reserved, and this thread holds the lock.
                let first = unsafe { self.first.get().replace(ManuallyDrop::new(other.1)) };
                self.key.store(key, Release);
                if earlier == NO_SPAN {
                    return;
                }
                other = (earlier, ManuallyDrop::into_inner(first));
            }
            let others = others.get_or_insert_default();
            others.insert(others.partition_point(|(key, _)| *key < other.0), other);
        });
    }
}

#[inline(never)]
fn position(others: &Others, key: u64) -> Option<usize> {
    others.as_ref()?.binary_search_by_key(&key, |(key, _)| *key).ok()
}

#[inline(never)]
fn release_other(others: &mut Others, key: u64) -> Option<(Chain, SharedRequest)> {
    let (at, list) = (position(others, key)?, others.as_mut()?);
    list[at].1.handles -= 1;
    let (_, span) = (list[at].1.handles == 0).then(|| list.remove(at))?;
    others.take_if(|list| list.is_empty());
    Some((span.chain, span.request))
}

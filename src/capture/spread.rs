//! A map whose keys are hashes or random ids, and so need no hashing.

use std::{
    collections::HashMap,
    hash::{BuildHasherDefault, Hasher},
};

pub(crate) type SpreadMap<K, V> = HashMap<K, V, BuildHasherDefault<Unchanged>>;

/// Passes on the last eight bytes of a key.
#[derive(Default)]
pub(crate) struct Unchanged(u64);

impl Hasher for Unchanged {
    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        self.0 = bytes.last_chunk().copied().map_or(0, u64::from_ne_bytes);
    }

    #[inline]
    fn finish(&self) -> u64 {
        self.0
    }
}

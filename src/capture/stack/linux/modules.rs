//! Remembers every executable and library that a stack has passed through, even once it is unloaded.

use std::{
    cell::UnsafeCell,
    hash::{DefaultHasher, Hasher},
    io::Write,
    mem::MaybeUninit,
    ops::Range,
    sync::atomic::{
        AtomicBool, AtomicUsize,
        Ordering::{Acquire, Relaxed, Release},
    },
};

use super::loader::Image;
use crate::capture::stack::site::Site;

/// Frames in any further module have only their address.
const MAX_MODULES: usize = 1024;

const MAX_PATH_BYTES: usize = 1024;

/// No address of a program has this bit. A site that has it holds a module's index and an offset.
const INDEXED: usize = 1 << 48;
const OFFSET_BITS: u32 = 36;

pub(super) struct Module {
    pub(super) index: usize,
    pub(super) is_executable: bool,
    pub(super) is_runtime: bool,
    /// Where it was first seen.
    pub(super) bias: usize,
    /// Its addresses, if it stays loaded for as long as this crate does.
    permanent: Option<Range<usize>>,
    /// Tells files without a build id apart, as far as their sizes can.
    layout: u64,
    build_id: Bytes<128>,
    path: Bytes<MAX_PATH_BYTES>,
}

struct Bytes<const N: usize>([u8; N], usize);

impl<const N: usize> Bytes<N> {
    /// As much as fits of what `write` writes.
    fn new(write: impl FnOnce(&mut &mut [u8])) -> Self {
        let mut bytes = [0; N];
        let mut rest = &mut bytes[..];
        write(&mut rest);
        let len = N - rest.len();
        Self(bytes, len)
    }

    fn get(&self) -> &[u8] {
        &self.0[..self.1]
    }
}

impl Module {
    pub(super) fn path(&self) -> &[u8] {
        self.path.get()
    }

    /// In hex.
    pub(super) fn build_id(&self) -> Option<&str> {
        str::from_utf8(self.build_id.get()).ok().filter(|id| !id.is_empty())
    }
}

/// A module at the place where it is loaded now.
#[derive(Clone, Copy)]
pub(super) struct Loaded {
    module: &'static Module,
    bias: usize,
}

impl Loaded {
    pub(super) fn site(self, address: usize) -> Site {
        match self.module.permanent {
            Some(_) => Site(address),
            None => Site(INDEXED | self.module.index << OFFSET_BITS | (address - self.bias)),
        }
    }

    /// Whether each of its sites will always mean the same instruction. A library without a build id
    /// may come back changed and look the same.
    pub(super) fn is_constant(self) -> bool {
        self.module.permanent.is_some() || self.module.build_id.1 > 0
    }
}

/// A module, written once by the thread that claimed the slot. Unlike a `OnceLock`, it
/// is all zeros until then, and so takes no room in the executable.
struct Slot {
    ready: AtomicBool,
    module: UnsafeCell<MaybeUninit<Module>>,
}

// SAFETY: one thread writes the module before it sets `ready`, and others read it only after.
unsafe impl Sync for Slot {}

struct Modules {
    claimed: AtomicUsize,
    slots: [Slot; MAX_MODULES],
}

// SAFETY: zeros are valid for every field.
static MODULES: Modules = unsafe { std::mem::zeroed() };

fn get(index: usize) -> Option<&'static Module> {
    let slot = MODULES.slots.get(index).filter(|slot| slot.ready.load(Acquire))?;
    // SAFETY: the module is written, and never will be again.
    Some(unsafe { (*slot.module.get()).assume_init_ref() })
}

fn all() -> impl Iterator<Item = &'static Module> {
    (0..MODULES.claimed.load(Relaxed)).filter_map(get)
}

/// The module that holds `site`, and the offset in it as `addr2line` takes it.
pub(super) fn locate(Site(site): Site) -> Option<(&'static Module, usize)> {
    if site / INDEXED == 1 {
        return Some((get((site - INDEXED) >> OFFSET_BITS)?, site % (1 << OFFSET_BITS)));
    }
    let holds = |module: &&Module| module.permanent.as_ref().is_some_and(|at| at.contains(&site));
    all().find(holds).map(|module| (module, site - module.bias))
}

/// Finds or adds the module of `image`. Two threads may both add it, which is harmless.
pub(super) fn register(image: &Image) -> Option<Loaded> {
    let build_id = Bytes::new(|out| {
        for digit in hex(image.build_id().unwrap_or_default()) {
            let _ = out.write(&[digit]);
        }
    });
    let mut layout = DefaultHasher::new();
    if build_id.1 == 0 {
        for header in image.headers {
            layout.write_u64(header.p_memsz);
        }
    }
    let layout = layout.finish();
    let name = &image.name[..image.name.len().min(MAX_PATH_BYTES)];
    let known = all().find(|module| match module.permanent {
        Some(_) => module.bias == image.bias,
        None => {
            (module.build_id.get(), module.path(), module.layout) == (build_id.get(), name, layout)
        }
    });
    let module = known.or_else(|| add(image, build_id, layout))?;
    Some(Loaded { module, bias: image.bias })
}

/// The digits of a build id.
pub(super) fn hex(id: &[u8]) -> impl Iterator<Item = u8> {
    id.iter().flat_map(|byte| [byte >> 4, byte & 15]).map(|n| b"0123456789abcdef"[usize::from(n)])
}

#[cold]
fn add(image: &Image, build_id: Bytes<128>, layout: u64) -> Option<&'static Module> {
    let next = |claimed| (claimed < MAX_MODULES).then_some(claimed + 1);
    let index = MODULES.claimed.fetch_update(Relaxed, Relaxed, next).ok()?;

    let is_executable = image.name.is_empty();
    let is_runtime = is_runtime(image.name);
    let is_permanent = is_executable
        || image.contains(register as *const () as usize)
        || image.contains(libc::getauxval as *const () as usize);
    let mut path = Bytes::new(|path| drop(path.write(image.name)));
    if is_executable {
        // SAFETY: the buffer has the length given.
        let len = unsafe {
            libc::readlink(c"/proc/self/exe".as_ptr(), path.0.as_mut_ptr().cast(), MAX_PATH_BYTES)
        };
        path.1 = len.try_into().unwrap_or(0);
    }
    let permanent = is_permanent.then(|| image.extent());
    let module = Module {
        index,
        is_executable,
        is_runtime,
        bias: image.bias,
        permanent,
        layout,
        build_id,
        path,
    };

    // SAFETY: this thread alone claimed the slot, and nobody reads it before it is ready.
    unsafe { (*MODULES.slots[index].module.get()).write(module) };
    MODULES.slots[index].ready.store(true, Release);
    get(index)
}

/// Whether `path` is that of the run-time library of C, C++ or Rust.
pub(in crate::capture::stack) fn is_runtime(path: &[u8]) -> bool {
    let name = path.rsplit(|&byte| byte == b'/').next().unwrap_or_default();
    let starts = [
        "libc.so",
        "libc-2.",
        "libpthread.so",
        "libpthread-2.",
        "ld-musl-",
        "libgcc_s.so",
        "libstdc++.so",
        "libc++.so",
        "libc++abi.so",
        "libunwind.so",
        "libstd-",
    ];
    starts.iter().any(|start| name.starts_with(start.as_bytes()))
}

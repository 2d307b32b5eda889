//! Stacks and symbols on Linux, read from the ELF files themselves.
//!
//! Walking a stack takes no lock of ours, so a signal handler and a forked child can do it.

#![allow(unsafe_code)]
#![cfg_attr(
    not(feature = "crash"),
    allow(unused, reason = "some of it serves only the crash handler")
)]

#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
#[cfg_attr(target_arch = "x86_64", path = "x86_64.rs")]
mod arch;
mod contents;
pub(crate) mod cxx;
mod elf;
mod loader;
mod modules;
mod rule;
mod symbols;
mod table;
mod walk;

pub(crate) use arch::weak_address;
use lastword_sinks::{Frame, Text};
pub(super) use libc::mcontext_t as Context;
pub(super) use modules::is_runtime as is_runtime_path;
pub(super) use symbols::Symbols;
pub(crate) use walk::{is_in_abort, is_stack_overflow};
pub(super) use walk::{walk, walk_interrupted};

use super::{gate, site::Site};

pub(super) fn system_trace(visit: &mut dyn FnMut(&backtrace::Frame) -> bool) {
    // An older libgcc takes the loader's lock.
    // SAFETY: `_Unwind_Backtrace` needs no lock of the caller's.
    gate::pass(|| unsafe { backtrace::trace_unsynchronized(visit) });
}

pub(super) fn site_at(address: usize) -> Site {
    // SAFETY: the call at `address` is in progress, and the image is not kept.
    let loaded = unsafe { loader::find(address) }.and_then(|image| modules::register(&image));
    loaded.map_or(Site(address), |loaded| loaded.site(address))
}

/// Where `site` was when its module was first seen.
pub(super) fn address_of(site: Site) -> usize {
    modules::locate(site).map_or(site.0, |(module, offset)| module.bias + offset)
}

pub(super) fn is_runtime(site: Site) -> bool {
    modules::locate(site).is_some_and(|(module, _)| module.is_runtime)
}

/// A frame with the module, offset and build id of `site`, or with its bare address.
pub(super) fn unnamed(site: Site) -> Frame {
    unnamed_with(site, String::from_utf8_lossy)
}

/// As [`unnamed`], for a crash.
pub(super) fn unnamed_without_heap(site: Site) -> Frame {
    unnamed_with(site, |path| path.utf8_chunks().next().map_or("", |c| c.valid()).into())
}

fn unnamed_with(site: Site, text: fn(&'static [u8]) -> Text) -> Frame {
    let mut frame = Frame::default();
    frame.offset = Some(site.0 as u64);
    if let Some((module, offset)) = modules::locate(site) {
        frame.module = Some(text(module.path()));
        frame.offset = Some(offset as u64);
        frame.build_id = module.build_id().map(Into::into);
    }
    frame
}

/// Does the part of a first walk that a signal handler should not.
pub(crate) fn prepare() {
    // SAFETY: the image is not used.
    unsafe { loader::find(libc::abort as *const () as usize) };
}

/// Whether `address` is in a variable of the executable or of a library that stays loaded.
pub(crate) fn is_variable(address: usize) -> bool {
    // SAFETY: the image is not kept, and its code is running.
    unsafe { loader::find(address) }.is_some_and(|image| image.is_writable(address))
}

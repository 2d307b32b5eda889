//! Backtraces: code addresses when an error is made, names when it is reported.

mod cache;
mod gate;
mod hide;
pub(crate) mod printed;
mod resolve;
mod site;
mod source;
mod unwinder;
#[cfg(windows)]
mod windows;

#[cfg(all(
    feature = "crash",
    any(
        all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")),
        all(windows, target_arch = "x86_64")
    ),
    target_pointer_width = "64"
))]
pub(crate) mod interrupted;
#[cfg_attr(
    all(
        feature = "fast-backtrace",
        target_os = "linux",
        any(target_arch = "x86_64", target_arch = "aarch64"),
        target_pointer_width = "64"
    ),
    path = "linux/mod.rs"
)]
pub(crate) mod os;

use std::sync::Arc;

pub(crate) use hide::bare_name;
use lastword_sinks::Frame;
pub(crate) use resolve::Detail;
use site::Site;

/// The most calls that a trace shows. Those further out are cut.
const MAX_FRAMES: usize = 4096;

/// The most calls that lie between the start of the process and the `{:?}` of `main`'s error.
const SHALLOW_FRAMES: usize = 40;

/// The calls on a stack, innermost first. A stack that was cut has one more than the limit.
#[derive(Clone, Debug, Default)]
pub(crate) struct Backtrace(Vec<Site>);

impl Backtrace {
    /// The calling thread's stack.
    #[inline(never)]
    pub(crate) fn capture() -> Self {
        let mut sites = Vec::with_capacity(64);
        if os::walk(&mut sites, MAX_FRAMES + 1).is_none() {
            unwinder::walk(&mut sites, MAX_FRAMES + 1);
        }
        Self(sites)
    }

    /// The calling thread's stack, unless it is too deep to be [after `main`](Self::is_after_main).
    #[inline(never)]
    pub(crate) fn capture_shallow() -> Option<Self> {
        let mut sites = Vec::with_capacity(SHALLOW_FRAMES + 1);
        if os::walk(&mut sites, SHALLOW_FRAMES + 1).is_none() {
            unwinder::walk(&mut sites, SHALLOW_FRAMES + 1);
        }
        (sites.len() <= SHALLOW_FRAMES).then_some(Self(sites))
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether the stack was deeper than [`MAX_FRAMES`].
    pub(crate) fn is_cut(&self) -> bool {
        self.0.len() > MAX_FRAMES
    }

    /// What a report shows, innermost first: the program's own calls, inlined ones included. With
    /// `full`, each has the source lines around it.
    pub(crate) fn frames(&self, full: bool) -> Arc<[Frame]> {
        if self.is_empty() {
            return Arc::default();
        }
        let sites = &self.0[..self.0.len().min(MAX_FRAMES)];
        let resolve = || {
            resolve::with_resolver(resolve::PATIENCE, |resolver| {
                (resolver.shown(sites, Detail::of(full)), !resolver.is_starved())
            })
        };
        cache::get_or_resolve(sites, full, resolve)
            .unwrap_or_else(|| resolve::unnamed(sites).into())
    }

    /// Whether this is the stack on which std prints the error that `main` returned, if the binary
    /// has the symbols to tell.
    pub(crate) fn is_after_main(&self) -> Option<bool> {
        resolve::is_after_main(&self.0)
    }

    /// A guess at the same, given a stack from `inside` the program's `main`: that the two have nothing
    /// in common but the runtime's outermost calls.
    pub(crate) fn seems_after_main(&self, inside: &Self) -> bool {
        // The C library, C's `main`, `lang_start` unless it is inlined, and `lang_start_internal`.
        const RUNTIME: usize = if cfg!(debug_assertions) { 4 } else { 3 };
        let pairs = self.0.iter().rev().zip(inside.0.iter().rev());
        (1..=RUNTIME).contains(&pairs.take_while(|(own, other)| own == other).count())
    }

    /// Whether Rust's test harness has called this code.
    pub(crate) fn is_in_test(&self) -> bool {
        resolve::functions(&self.0)
            .iter()
            .flatten()
            .any(|name| name.starts_with("test::") && hide::is_entry(name))
    }
}

/// What a report shows of frames that were named later, by the `lastword` program.
pub fn own_frames(frames: Vec<Frame>) -> Vec<Frame> {
    let is_inside = |frame: &&Frame| !frame.function.as_deref().is_some_and(hide::is_entry);
    let own = frames.iter().take_while(is_inside).filter(|frame| !hide::is_hidden(frame));
    Some(own.cloned().collect::<Vec<_>>()).filter(|own| !own.is_empty()).unwrap_or(frames)
}

/// The caller's return addresses, for the tests that compare the walker with the system's unwinder.
#[inline(never)]
pub fn walk_without_fallback() -> Option<Vec<usize>> {
    let mut sites = Vec::new();
    os::walk(&mut sites, MAX_FRAMES)?;
    Some(sites.into_iter().map(|site| os::address_of(site) + 1).collect())
}

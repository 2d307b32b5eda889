//! Turns sites into the frames that a report shows.

use std::{
    collections::HashMap,
    sync::{
        Mutex,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use lastword_sinks::{
    Frame,
    host::{PerProcess, lock_within, paths},
};

use super::{hide, os, site::Site, source};
use crate::capture::contain;

/// The resolver forgets its sites when it knows this many.
const CAPACITY: usize = 8192;

/// How long a thread waits while another reads debug info, before it does without names.
pub(super) const PATIENCE: Duration = Duration::from_secs(10);

/// How much is looked up for each frame. Each costs more than the one before.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Detail {
    /// What symbol tables say.
    Names,
    /// Files, lines and inlined calls.
    Lines,
    /// The source code around each call.
    Source,
}

impl Detail {
    /// What `RUST_BACKTRACE` asks for, given whether it is `full`.
    pub(crate) fn of(full: bool) -> Self {
        if full { Self::Source } else { Self::Lines }
    }
}

#[derive(Default)]
pub(super) struct Resolver {
    symbols: os::Symbols,
    known: HashMap<(Site, Detail), Resolved>,
}

#[derive(Default)]
struct Resolved {
    shown: Vec<Frame>,
    /// The hidden frame that may hold code of the program all the same.
    host: Option<Frame>,
    is_entry: bool,
}

/// Frames that need no symbols.
pub(super) fn unnamed(sites: &[Site]) -> Vec<Frame> {
    sites.iter().copied().map(os::unnamed).collect()
}

/// The functions at `sites`, unless the binary has lost Rust's symbols.
pub(super) fn functions(sites: &[Site]) -> Option<Vec<String>> {
    with_resolver(PATIENCE, |resolver| {
        let here = os::site_at(functions as *const () as usize);
        resolver.symbols.function(here).filter(|name| name.starts_with("lastword::"))?;
        let own = sites.iter().filter(|&&site| !os::is_runtime(site));
        Some(own.filter_map(|&site| resolver.symbols.function(site)).collect())
    })?
}

/// Whether the runtime is on the stack and the program's `main` is not, if symbols tell.
pub(super) fn is_after_main(sites: &[Site]) -> Option<bool> {
    let functions = functions(sites)?;
    // Link-time optimization can inline all of the runtime into the C `main`.
    let is_runtime = |name: &String| name == "main" || name.contains("rt::lang_start");
    Some(functions.iter().any(is_runtime) && !functions.iter().any(|name| hide::is_entry(name)))
}

/// Runs `work`, unless the resolver is not to be had.
pub(super) fn with_resolver<T>(
    patience: Duration,
    work: impl FnOnce(&mut Resolver) -> T,
) -> Option<T> {
    /// With the thread that has it, if any.
    static RESOLVER: PerProcess<(Mutex<Resolver>, AtomicUsize)> = PerProcess::new();

    struct Holding(&'static AtomicUsize);
    impl Drop for Holding {
        fn drop(&mut self) {
            self.0.store(0, Relaxed);
        }
    }

    let (resolver, holder) = RESOLVER.get_or_init(Default::default);
    // A panic or a crash in the resolver is reported on the thread that holds its lock.
    (holder.load(Relaxed) != contain::thread_address()).then_some(())?;
    let mut resolver = lock_within(resolver, patience)?;
    holder.store(contain::thread_address(), Relaxed);
    let _holding = Holding(holder);
    let output = work(&mut resolver);
    // What it has learned would keep those frames nameless for ever.
    if resolver.is_starved() {
        *resolver = Resolver::default();
    }
    Some(output)
}

impl Resolver {
    /// Whether its last answers lack names that it may find later.
    pub(super) fn is_starved(&self) -> bool {
        self.symbols.is_starved()
    }

    /// The program's own frames.
    pub(super) fn own(&mut self, sites: &[Site], detail: Detail) -> Vec<Frame> {
        self.gather(sites, detail, |resolved| &resolved.shown)
    }

    /// The program's own frames or, if it has none, those into which its code may have been inlined.
    pub(super) fn shown(&mut self, sites: &[Site], detail: Detail) -> Vec<Frame> {
        let own = self.own(sites, detail);
        if own.is_empty() { self.gather(sites, detail, |it| it.host.as_slice()) } else { own }
    }

    fn gather(
        &mut self,
        sites: &[Site],
        detail: Detail,
        pick: impl Fn(&Resolved) -> &[Frame],
    ) -> Vec<Frame> {
        if self.known.len() >= CAPACITY {
            self.known.clear();
        }
        let mut frames = Vec::new();
        for &site in sites {
            if !self.known.contains_key(&(site, detail)) {
                let resolved = self.resolve(site, detail);
                self.known.insert((site, detail), resolved);
            }
            let resolved = &self.known[&(site, detail)];
            frames.extend_from_slice(pick(resolved));
            if resolved.is_entry {
                break;
            }
        }
        frames
    }

    fn resolve(&mut self, site: Site, detail: Detail) -> Resolved {
        if os::is_runtime(site) {
            return Resolved::default();
        }
        let function = self.symbols.function(site).unwrap_or_default();
        if hide::is_wholly_hidden(&function) {
            return Resolved::default();
        }
        let mut shown = self.calls_at(site, detail);
        let host = shown.last().filter(|it| hide::may_host(it) && hide::is_hidden(it)).cloned();
        shown.retain(|frame| !hide::is_hidden(frame));
        Resolved { shown, host, is_entry: hide::is_entry(&function) }
    }

    /// Every call at `site`, inlined ones first. Without a line, it says where to look one up.
    pub(super) fn calls_at(&mut self, site: Site, detail: Detail) -> Vec<Frame> {
        // A run-time library's debug info is large, compressed, and of little use.
        let with_lines = detail != Detail::Names && !os::is_runtime(site);
        let mut frames = if with_lines { self.symbols.frames(site) } else { Vec::new() };
        if frames.iter().all(|frame| frame.file.is_none()) {
            frames = vec![os::unnamed(site)];
        }
        if let Some(outermost) = frames.last_mut()
            && outermost.function.as_deref().is_none_or(hide::is_bare)
            && let Some(function) = self.symbols.function(site)
        {
            outermost.function = Some(function.into());
        }
        if detail == Detail::Source {
            for frame in frames.iter_mut().filter(|frame| !hide::is_hidden(frame)) {
                frame.source = source::around(frame).unwrap_or_default();
            }
        }
        for file in frames.iter_mut().filter_map(|frame| frame.file.as_mut()) {
            *file = paths::shortened(file).to_owned().into();
        }
        frames
    }
}

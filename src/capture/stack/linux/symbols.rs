//! Names the sites of any module, from its file or from the one that holds its debug info.

use std::{cell::Cell, collections::HashMap, ffi::OsStr, os::unix::ffi::OsStrExt, path::Path};

use lastword_sinks::Frame;

use super::{
    contents::EXECUTABLE,
    cxx,
    elf::Elf,
    modules::{self, Module},
};
use crate::capture::stack::site::Site;

/// All files are closed when this many are open.
const MAX_OPEN_FILES: usize = 32;

/// The files of the modules seen so far, by index, and whether one could not be opened for now.
#[derive(Default)]
pub(in crate::capture::stack) struct Symbols(HashMap<usize, Option<Elf>>, Cell<bool>);

impl Symbols {
    /// The function whose machine code holds `site`. It reads no debug info.
    pub(in crate::capture::stack) fn function(&mut self, site: Site) -> Option<String> {
        let (module, offset) = modules::locate(site)?;
        self.file(module)?.symbol(offset as u64).map(demangle)
    }

    /// The calls at `site`, inlined ones first.
    pub(in crate::capture::stack) fn frames(&mut self, site: Site) -> Vec<Frame> {
        let mut frames = Vec::new();
        if let Some((module, offset)) = modules::locate(site)
            && let Some(file) = self.file(module)
        {
            let package = [module.path(), b".dwp"].concat();
            file.calls(offset as u64, OsStr::from_bytes(&package).as_ref(), |call| {
                let mut frame = Frame::default();
                frame.function = call.function.map(|function| demangle(&function.name).into());
                frame.file = call.location.as_ref().and_then(|at| Some(at.file?.to_owned().into()));
                frame.line = call.location.and_then(|at| at.line);
                frames.push(frame);
            });
        }
        frames
    }

    /// Whether names are missing only for want of descriptors or memory.
    pub(in crate::capture::stack) fn is_starved(&self) -> bool {
        self.1.get() || self.0.values().flatten().any(|file| file.is_starved.get())
    }

    fn file(&mut self, module: &Module) -> Option<&Elf> {
        if self.0.len() >= MAX_OPEN_FILES && !self.0.contains_key(&module.index) {
            self.0.clear();
        }
        let file = self.0.entry(module.index).or_insert_with(|| open(module, &self.1));
        if file.as_ref().is_some_and(Elf::is_stale) {
            *file = open(module, &self.1);
        }
        file.as_ref()
    }
}

/// The module's own file, or its debug file if it has been split and that is installed.
fn open(module: &Module, is_starved: &Cell<bool>) -> Option<Elf> {
    let path = Path::new(OsStr::from_bytes(module.path()));
    let open = |path: &Path| Elf::open(path, module.build_id(), is_starved);
    let own = open(if module.is_executable { Path::new(EXECUTABLE) } else { path });
    if own.as_ref().is_some_and(Elf::has_debug_info) {
        return own;
    }
    let by_build_id = || {
        let (folder, name) = module.build_id()?.split_at_checked(2)?;
        open(format!("/usr/lib/debug/.build-id/{folder}/{name}.debug").as_ref())
    };
    let by_link = || {
        let (folder, name) = (path.parent()?, OsStr::from_bytes(own.as_ref()?.debug_link()?));
        open(&folder.join(name)).or_else(|| open(&folder.join(".debug").join(name)))
    };
    by_build_id().or_else(by_link).or(own)
}

fn demangle(name: &[u8]) -> String {
    let text = String::from_utf8_lossy(name);
    match rustc_demangle::try_demangle(&text) {
        Ok(rust) => format!("{rust:#}"),
        _ if name.starts_with(b"_Z") => cxx::demangle(name).unwrap_or_else(|| text.to_string()),
        _ => text.to_string(),
    }
}

//! Tells the program's own frames from the machinery around them.

use lastword_sinks::{Frame, host::paths};

/// The crates and C++ namespaces whose frames a report leaves out.
const MACHINERY: &[&str] = &[
    "__cxxabiv1",
    "__gnu_cxx",
    "__rustc",
    "alloc",
    "anyhow",
    "backtrace",
    "color_eyre",
    "core",
    "eyre",
    "futures_core",
    "futures_executor",
    "futures_task",
    "futures_util",
    "lastword",
    "lastword_sinks",
    "rayon",
    "rayon_core",
    "std",
    "tokio",
    "tracing",
    "tracing_core",
    "tracing_futures",
    "tracing_subscriber",
];

/// The C run-time functions that may be linked into the executable, besides those whose names start
/// with two underscores.
const C_RUNTIME: &[&str] = &[
    "_start",
    "abort",
    "clone",
    "clone3",
    "exit",
    "gsignal",
    "libc_start_main_stage2",
    "mainCRTStartup",
    "pthread_kill",
    "raise",
    "rust_begin_unwind",
    "start_thread",
];

/// How the names begin of machinery that is not generic, so that no code of the program can have
/// been inlined into it.
const NEVER_HOSTS: &[&str] = &[
    "__rustc::",
    "alloc::alloc::handle_alloc_error",
    "alloc::raw_vec::handle_error",
    "backtrace::",
    "core::fmt::write",
    "core::option::expect_failed",
    "core::option::unwrap_failed",
    "core::panicking::",
    "core::result::unwrap_failed",
    "eyre::capture_handler",
    "eyre::error::<impl eyre::Report>::from_",
    "eyre::private::",
    "lastword::capture::hook::handler_for",
    "lastword::capture::stack::",
    "std::alloc::rust_oom",
    "std::panicking::begin_panic",
    "std::panicking::panic_",
    "std::panicking::rust_panic",
    "std::process::abort",
    "std::rt::lang_start_internal",
    "std::sys::backtrace::__rust_end_short_backtrace",
    "std::sys::pal::",
    "std::sys::thread::",
];

/// Whether this is the function through which std and the test harness enter the program. Only the
/// runtime lies further out.
pub(super) fn is_entry(function: &str) -> bool {
    function.contains("__rust_begin_short_backtrace")
}

/// Whether every call inside the machine code of `function` is hidden, so that its debug info need
/// not be read.
pub(super) fn is_wholly_hidden(function: &str) -> bool {
    let path = function.trim_start_matches('<');
    is_c_runtime(function) || NEVER_HOSTS.iter().any(|start| path.starts_with(start))
}

/// Whether code of the program may have been inlined into `frame` unseen, for want of debug info.
pub(super) fn may_host(frame: &Frame) -> bool {
    frame.file.is_none() && !frame.function.as_deref().is_some_and(is_wholly_hidden)
}

fn is_c_runtime(function: &str) -> bool {
    C_RUNTIME.contains(&function) || function.starts_with("__") && !function.contains("::")
}

/// Whether a report leaves this frame out.
pub(super) fn is_hidden(frame: &Frame) -> bool {
    let function = frame.function.as_deref().unwrap_or_default();
    if is_entry(function) || is_c_runtime(function) {
        return true;
    }
    match crate_of(function) {
        Some(name) => MACHINERY.contains(&name),
        None => is_machinery_impl(function) || frame.file.as_deref().is_some_and(is_machinery_file),
    }
}

/// Whether this is a handler of ours that passed the failure on, and so is no part of it.
#[allow(dead_code, reason = "only some platforms have a crash handler")]
pub(super) fn is_crash_handler(frame: &Frame) -> bool {
    frame.function.as_ref().is_some_and(|name| name.starts_with("lastword::catch::crash::"))
}

/// Whether `function` lacks its path, as in `load` or `parse<u8>`. Line tables alone give such names.
pub(super) fn is_bare(function: &str) -> bool {
    !function.starts_with('<') && crate_of(function).is_none()
}

/// The name of `function` without its path, or of the function that it is a closure in.
pub(crate) fn bare_name(function: &str) -> Option<&str> {
    let mut names = function.rsplit("::").filter(|name| !name.starts_with(['{', '<']));
    names.next()?.split('<').next()
}

/// The crate of a path such as `app::load`.
fn crate_of(path: &str) -> Option<&str> {
    let end = path.find(|c: char| !c.is_alphanumeric() && c != '_')?;
    path[end..].starts_with("::").then_some(&path[..end])
}

/// Whether `function` is `<Type as Trait>::method` or `<Type>::method`, and neither the type nor the
/// trait is the program's.
fn is_machinery_impl(function: &str) -> bool {
    let Some(inside) = function.strip_prefix('<') else { return false };
    let mut depth = 0;
    let mut implemented = None;
    for (at, byte) in inside.bytes().enumerate() {
        match byte {
            b'<' => depth += 1,
            b'>' if inside[..at].ends_with('-') => {}
            b'>' if depth == 0 => break,
            b'>' => depth -= 1,
            b' ' if depth == 0 => implemented = inside[at..].strip_prefix(" as ").or(implemented),
            _ => {}
        }
    }
    let wrappers = ["&", "*const ", "*", "mut ", "dyn ", "[", "("];
    let mut implementor = inside;
    while let Some(inner) = wrappers.iter().find_map(|wrapper| implementor.strip_prefix(wrapper)) {
        implementor = inner;
    }
    // Only the compiler implements the `Fn` traits.
    implemented.is_some_and(|name| name.starts_with("core::ops::function::"))
        || [Some(implementor), implemented]
            .into_iter()
            .filter_map(|path| crate_of(path?))
            .all(|name| MACHINERY.contains(&name))
}

/// Whether `file` is in the standard library, or in a folder such as `tokio-1.47.0/src`.
fn is_machinery_file(file: &str) -> bool {
    let [name, _] = paths::without_version(paths::shortened(file));
    paths::is_in_std(file) || MACHINERY.contains(&&*name.replace('-', "_"))
}

//! The paths of source files, as the compiler recorded them on the machine that built the program.

/// Whether `file` is in Rust's own libraries.
#[inline]
pub fn is_in_std(file: &str) -> bool {
    is_absolute(file)
        && (file.starts_with("/rustc/") || after(file, ["rustlib", "src", "rust"]).is_some())
}

/// `file` from its crate's folder on, if Cargo downloaded that. What comes before is the builder's home.
pub fn shortened(file: &str) -> &str {
    if !is_absolute(file) {
        return file;
    }
    let in_registry = || Some(after(file, ["registry", "src"])?.split_once(['/', '\\'])?.1);
    in_registry().or_else(|| after(file, ["git", "checkouts"])).unwrap_or(file)
}

/// Whether `file` is the program's, and not in std or a dependency.
pub fn is_own(file: &str) -> bool {
    !is_in_std(file) && without_version(shortened(file))[0].is_empty()
}

/// The name of the dependency, if any, and the path within it, of a file that has been [`shortened`].
/// Its folder is `name-1.2.3`, or for a checkout `name-hash/commit`.
#[inline]
pub fn without_version(file: &str) -> [&str; 2] {
    let split = || {
        let (folder, rest) = file.split_once(['/', '\\'])?;
        let mut versions =
            folder.match_indices('-').map(|(at, _)| (&folder[..at], &folder[at + 1..]));
        versions.find_map(|(name, version)| match version.split_once('.') {
            Some((major, _)) => major.parse::<u64>().ok().map(|_| [name, rest]),
            None if version.len() == 16 && u64::from_str_radix(version, 16).is_ok() => {
                Some([name, rest.split_once(['/', '\\'])?.1])
            }
            None => None,
        })
    };
    split().unwrap_or(["", file])
}

#[inline]
fn is_absolute(file: &str) -> bool {
    matches!(file.as_bytes(), [b'/', ..] | [_, b':', ..])
}

/// What follows these folders in `file`.
fn after<'a, const N: usize>(file: &'a str, folders: [&str; N]) -> Option<&'a str> {
    let mut starts = file.match_indices(['/', '\\']).map(|(at, _)| &file[at + 1..]);
    starts.find_map(|rest| {
        folders
            .iter()
            .try_fold(rest, |rest, folder| rest.strip_prefix(folder)?.strip_prefix(['/', '\\']))
    })
}

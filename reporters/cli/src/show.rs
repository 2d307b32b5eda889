//! `lastword show`: draws incidents as they arrive.

use std::{
    io::{self, Write},
    path::PathBuf,
};

use lastword::{prelude::*, sinks::host::Look};

use crate::{input::Input, symbols::Symbols};

#[derive(clap::Args)]
pub struct Show {
    #[command(flatten)]
    input: Input,

    /// Only the incident whose id starts with this
    #[arg(long, value_parser = hex)]
    id: Option<String>,

    /// Only the group whose fingerprint starts with this
    #[arg(long, value_parser = hex)]
    group: Option<String>,

    /// Name a stripped binary's frames from its debug info
    #[arg(long, value_name = "FILE")]
    debug: Vec<PathBuf>,
}

impl Show {
    pub fn run(&self) -> Result<()> {
        let mut symbols = Symbols::open(&self.debug)?;
        let (look, mut out, mut is_first) = (Look::of_reader(), io::stdout().lock(), true);
        let fits = |wanted: &Option<String>, hex: &str| wanted.iter().all(|it| hex.starts_with(it));
        self.input.read(&mut |head, progress| {
            if !fits(&self.id, head.id) || !fits(&self.group, head.fingerprint) {
                return Ok(Ok(()));
            }
            let mut incident = match head.incident() {
                Ok(incident) => incident,
                Err(skip) => return Ok(Err(skip)),
            };
            symbols.name_frames(&mut incident);
            progress.clear();
            let gap = if std::mem::take(&mut is_first) { "" } else { "\n" };
            // Stdout passes on whole lines at once, so a reader of a live log sees the report now.
            out.write_all(format!("{gap}{}\n", look.report(&incident)).as_bytes())?;
            Ok(Ok(()))
        })?;
        if is_first && (self.id.is_some() || self.group.is_some()) {
            bail!("no incident matches");
        }
        symbols.check_all_were_used()
    }
}

/// Sentry shows an id with dashes.
fn hex(text: &str) -> Result<String, &'static str> {
    let digits = text.trim().replace('-', "").to_ascii_lowercase();
    let is_hex = !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_hexdigit());
    is_hex.then_some(digits).ok_or("write hex digits, such as `f13920a4`")
}

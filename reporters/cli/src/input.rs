//! From files and stdin to incidents, one line at a time, with a count of what was skipped.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, IsTerminal, Read, Write},
    path::{Path, PathBuf},
};

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;
use jiff::{Span, Timestamp, civil::DateTime, tz::Offset};
use lastword::{prelude::*, sinks::host::Look};

use crate::{
    line::{Head, Skip},
    progress::Progress,
};

/// The longest line that is read, in MiB.
const LONGEST: usize = 16;
const BUFFER: usize = 128 << 10;

/// The arguments that say what to read.
#[derive(clap::Args)]
pub struct Input {
    /// Files of JSON lines, plain or gzipped. None, or `-`, is stdin
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,

    /// Only since an age or a time, in UTC unless it has an offset: `90m`, `2027-01-02T10:30`
    #[arg(long, value_name = "WHEN", value_parser = since)]
    since: Option<Timestamp>,
}

/// What a reader of incidents does with one. It may find that the incident is damaged after all.
pub type Take<'a> = dyn FnMut(&Head<'_>, &Progress) -> Result<Result<(), Skip>> + 'a;

#[derive(Default)]
struct Tally {
    incidents: u64,
    other: u64,
    damaged: u64,
    version: u64,
    too_long: u64,
    /// Which line was the first to be damaged, and how.
    first_damage: Option<String>,
}

impl Input {
    /// Gives `take` each incident as soon as its line is whole, and then says what was skipped.
    ///
    /// An input that cannot be read is reported and fails the program, after the others are read.
    pub fn read(&self, take: &mut Take<'_>) -> Result<()> {
        if self.files.is_empty() && io::stdin().is_terminal() {
            return Err(
                eyre!("there is nothing to read").suggestion("name a file, or pipe a log in")
            );
        }
        let stdin = [PathBuf::from("-")];
        let paths = if self.files.is_empty() { &stdin[..] } else { &self.files };
        let (progress, mut tally) = (Progress::new(paths), Tally::default());
        for path in paths {
            let failure = match open(path, &progress) {
                Ok(lines) => self.read_lines(path, lines, &mut tally, &progress, take)?.err(),
                Err(error) => Some(error),
            };
            progress.clear();
            if let Some(error) = failure {
                Err::<(), _>(error).wrap_err(format!("reading {}", path.display())).or_fail_later();
            }
        }
        tally.say()
    }

    /// The outer error is that of `take`, and the inner one that of the input.
    fn read_lines(
        &self,
        path: &Path,
        mut input: impl BufRead,
        tally: &mut Tally,
        progress: &Progress,
        take: &mut Take<'_>,
    ) -> Result<io::Result<()>> {
        let (mut bytes, mut number) = (Vec::new(), 0_u64);
        loop {
            number += 1;
            let outcome = match next_line(&mut input, &mut bytes) {
                Err(error) => return Ok(Err(error)),
                Ok(_) if bytes.is_empty() => return Ok(Ok(())),
                Ok(false) => Err(Skip::TooLong),
                Ok(true) if bytes.trim_ascii().is_empty() => continue,
                Ok(true) => {
                    // The strict check is several times as fast.
                    let line = str::from_utf8(&bytes)
                        .map_or_else(|_| String::from_utf8_lossy(&bytes), Into::into);
                    match Head::find(&line) {
                        Ok(head) if Some(head.time) < self.since => Ok(()),
                        Ok(head) => take(&head, progress)?,
                        Err(skip) => Err(skip),
                    }
                }
            };
            match outcome {
                Ok(()) => tally.incidents += 1,
                Err(Skip::Other) => tally.other += 1,
                Err(Skip::Version) => tally.version += 1,
                Err(Skip::TooLong) => tally.too_long += 1,
                Err(Skip::Damaged(why)) => {
                    tally.damaged += 1;
                    tally
                        .first_damage
                        .get_or_insert_with(|| format!("{}:{number}: {why}", path.display()));
                }
            }
        }
    }
}

/// Reads a line into `bytes`, and says whether it fits. The rest of one that does not is passed over.
fn next_line(input: &mut impl BufRead, bytes: &mut Vec<u8>) -> io::Result<bool> {
    bytes.clear();
    input.take((LONGEST << 20) as u64 + 1).read_until(b'\n', bytes)?;
    let fits = bytes.len() <= LONGEST << 20 || bytes.ends_with(b"\n");
    if !fits {
        input.skip_until(b'\n')?;
    }
    Ok(fits)
}

/// The text of an input as UTF-8.
fn open<'a>(path: &Path, progress: &'a Progress) -> io::Result<impl BufRead + use<'a>> {
    let raw: Box<dyn Read> =
        if path == Path::new("-") { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
    let mut raw = BufReader::with_capacity(BUFFER, progress.watch(raw));
    let is_gzip = raw.fill_buf()?.starts_with(b"\x1f\x8b");
    let bytes: Box<dyn Read> =
        if is_gzip { Box::new(MultiGzDecoder::new(raw)) } else { Box::new(raw) };
    let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
    Ok(BufReader::with_capacity(BUFFER, text))
}

impl Tally {
    fn say(&self) -> Result<()> {
        let counts = [
            (self.other, "with no incident".to_owned()),
            (self.version, "of another version than 1".to_owned()),
            (self.too_long, format!("over {LONGEST} MiB")),
            (
                self.damaged,
                format!("damaged ({})", self.first_damage.as_deref().unwrap_or_default()),
            ),
        ];
        let total: u64 = counts.iter().map(|(count, _)| count).sum();
        let counts = counts.iter().filter(|(count, _)| *count > 0);
        let counts: Vec<_> = counts.map(|(count, reason)| format!("{count} {reason}")).collect();
        let lines = if total == 1 { "line" } else { "lines" };
        let skipped = format!("skipped {total} {lines}: {}", counts.join(", "));
        match (total, self.incidents) {
            (0, _) => {}
            (_, 0) => {
                return Err(eyre!("found no incident, and {skipped}").suggestion(
                    "write them with LASTWORD_SINK=json. Each must be one JSON object on one line, \
                     which ends in LF or CRLF. For an array, use `jq -c '.[]'`, and for indented JSON `jq -c .`",
                ));
            }
            _ => _ = writeln!(io::stderr(), "lastword: {}", Look::inert(&skipped)),
        }
        Ok(())
    }
}

fn since(text: &str) -> Result<Timestamp, &'static str> {
    let text = text.trim().to_ascii_lowercase();
    // jiff would take `10:30:00` for an age too.
    let age = text.parse::<Span>().ok().filter(|_| !text.contains(':'));
    let aged = age.map(|age| Offset::UTC.to_datetime(Timestamp::now()).saturating_sub(age.abs()));
    let in_utc =
        aged.or(text.parse::<DateTime>().ok()).and_then(|it| Offset::UTC.to_timestamp(it).ok());
    text.parse()
        .ok()
        .or(in_utc)
        .ok_or("write an age such as `90m`, or a time such as `2027-01-02T10:30`")
}

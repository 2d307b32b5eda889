//! `lastword top`: counts incidents by group, in memory that grows only with the groups.

use std::{
    collections::{BTreeMap, HashMap},
    io::{self, BufWriter, Write},
    mem,
};

use jiff::Timestamp;
use lastword::{
    Kind,
    prelude::*,
    sinks::host::{Look, cut},
};
use serde::{Serialize, Serializer};

use crate::{input::Input, line::Head, table};

/// The columns of a histogram.
pub const BINS: usize = 12;
/// The most times that a group tells apart. With more, it halves its resolution.
const TIMES: usize = 512;
/// How many characters of a group's message are kept.
const MESSAGE: usize = 1000;

#[derive(clap::Args)]
pub struct Top {
    #[command(flatten)]
    input: Input,

    /// Group by a span's field, a tag, or a key such as `host`
    #[arg(long, value_name = "FIELD")]
    by: Option<String>,

    /// Write each group as a line of JSON
    #[arg(long)]
    json: bool,
}

/// The incidents that share a key. The id, rank, message and place are those of the latest.
#[derive(Serialize)]
pub struct Group {
    /// The fingerprint or the field's value, or `None` for those that lack the field.
    #[serde(rename = "group")]
    pub key: Option<String>,
    /// All failures, with those that were throttled or dropped.
    pub count: u64,
    pub throttled: u64,
    pub dropped: u64,
    pub fatal: u64,
    #[serde(serialize_with = "time")]
    pub first: Timestamp,
    #[serde(serialize_with = "time")]
    pub last: Timestamp,
    /// Counts for equal parts of the time from the first incident of any group to the last.
    pub histogram: [u64; BINS],
    pub id: String,
    pub kind: Kind,
    pub message: String,
    pub file: Option<String>,
    pub line: Option<u32>,
    #[serde(skip)]
    times: Times,
}

impl Top {
    pub fn run(&self) -> Result<()> {
        let (mut keyed, mut unkeyed) = (HashMap::<String, Group>::new(), None);
        self.input.read(&mut |head, _| {
            let key =
                self.by.as_ref().map_or(Some(head.fingerprint.into()), |name| head.field(name));
            match key {
                None => unkeyed.get_or_insert_with(|| Group::new(None, head)).add(head),
                Some(key) => match keyed.get_mut(&*key) {
                    Some(group) => group.add(head),
                    None => {
                        let group = Group::new(Some(key.to_string()), head);
                        keyed.entry(key.into_owned()).or_insert(group).add(head);
                    }
                },
            }
            Ok(Ok(()))
        })?;
        if let (Some(name), Some(_), true) = (&self.by, &unkeyed, keyed.is_empty()) {
            bail!("no incident has a field, a tag or a key named `{name}`");
        }

        let mut groups: Vec<_> = keyed.into_values().chain(unkeyed).collect();
        groups.sort_by(|a, b| (b.count, b.last, &a.key).cmp(&(a.count, a.last, &b.key)));
        let first = groups.iter().map(|group| group.first).min().unwrap_or_default();
        let last = groups.iter().map(|group| group.last).max().unwrap_or_default();
        for group in &mut groups {
            group.fill_histogram(millis(first), millis(last));
        }

        let mut out = BufWriter::new(io::stdout().lock());
        if self.json {
            for group in &groups {
                out.write_all(&Look::json_line(group)?)?;
            }
        } else {
            table::write(&groups, (first, last), self.by.as_deref(), &mut out)?;
        }
        Ok(out.flush()?)
    }
}

impl Group {
    /// A group that has counted nothing yet.
    fn new(key: Option<String>, head: &Head<'_>) -> Self {
        Self {
            key,
            count: 0,
            throttled: 0,
            dropped: 0,
            fatal: 0,
            first: head.time,
            last: head.time,
            histogram: [0; BINS],
            id: String::new(),
            kind: head.kind,
            message: String::new(),
            file: None,
            line: None,
            times: Times::default(),
        }
    }

    fn add(&mut self, head: &Head<'_>) {
        self.count = self.count.saturating_add(head.count());
        self.throttled = self.throttled.saturating_add(head.throttled);
        self.dropped = self.dropped.saturating_add(head.dropped);
        self.fatal += u64::from(head.fatal);
        self.first = self.first.min(head.time);
        self.times.add(millis(head.time), head.count());
        if head.time >= self.last {
            (self.last, self.kind) = (head.time, head.kind);
            head.id.clone_into(&mut self.id);
            (*cut(&head.message, MESSAGE)).clone_into(&mut self.message);
            self.line = head.location.as_ref().map(|location| location.line);
            match &head.location {
                Some(location) => (*location.file).clone_into(self.file.get_or_insert_default()),
                None => self.file = None,
            }
        }
    }

    fn fill_histogram(&mut self, first: u64, last: u64) {
        let Times { shift, counts } = &self.times;
        for (step, count) in counts {
            let middle = (step << shift) + (1 << shift) / 2;
            let time = middle.clamp(millis(self.first), millis(self.last));
            let bin = (time - first) * BINS as u64 / (last - first + 1);
            let bin = &mut self.histogram[bin as usize];
            *bin = bin.saturating_add(*count);
        }
    }
}

/// Counts by time, whose range is only known at the end. A step is `2^shift` milliseconds.
#[derive(Default)]
struct Times {
    shift: u32,
    counts: BTreeMap<u64, u64>,
}

impl Times {
    fn add(&mut self, millis: u64, count: u64) {
        let sum = self.counts.entry(millis >> self.shift).or_default();
        *sum = sum.saturating_add(count);
        while self.counts.len() > TIMES {
            self.shift += 1;
            for (step, count) in mem::take(&mut self.counts) {
                let sum = self.counts.entry(step / 2).or_default();
                *sum = sum.saturating_add(count);
            }
        }
    }
}

fn millis(time: Timestamp) -> u64 {
    time.as_millisecond().unsigned_abs()
}

fn time<S: Serializer>(time: &Timestamp, to: S) -> Result<S::Ok, S::Error> {
    to.collect_str(&format_args!("{time:.9}"))
}

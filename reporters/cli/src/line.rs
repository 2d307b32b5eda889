//! Finds the incident in one line of a log, and reads only as much of it as a list needs.

use std::{borrow::Cow, fmt};

use jiff::Timestamp;
use lastword::{
    Kind,
    sinks::{Incident, host::cut},
};
use serde::{
    Deserialize, Deserializer,
    de::{self, IgnoredAny, MapAccess, Unexpected, Visitor},
};
use serde_json::{Value, value::RawValue};

/// Why a line gave no incident.
pub enum Skip {
    Other,
    /// With what is wrong.
    Damaged(String),
    Version,
    TooLong,
}

impl Skip {
    /// A line whose `json` gave this error, which names neither the key nor a layout that is wrong.
    fn damaged(json: &str, error: &serde_json::Error) -> Self {
        let (before, after) = json.as_bytes().split_at(error.column().min(json.len()));
        let key =
            memchr::memmem::rfind(before, b"\":").and_then(|end| json[..end].rsplit('"').next());
        let why = error.to_string();
        let why = cut(why.rsplit_once(" at line ").map_or(&why, |(why, _)| why), 200);
        Self::Damaged(match key {
            _ if after.trim_ascii_end().contains(&b'\r') => "its lines end in CR alone".into(),
            Some(key) if why.starts_with("invalid ") => format!("`{}`: {why}", cut(key, 40)),
            _ => why.into(),
        })
    }
}

/// The keys of an incident that cost little to read.
#[derive(Deserialize)]
pub struct Head<'a> {
    v: u32,
    pub id: &'a str,
    #[serde(deserialize_with = "time")]
    pub time: Timestamp,
    pub kind: Kind,
    pub fatal: bool,
    #[serde(borrow)]
    pub message: Cow<'a, str>,
    pub fingerprint: &'a str,
    #[serde(borrow)]
    pub location: Option<Location<'a>>,
    #[serde(default)]
    pub throttled: u64,
    #[serde(default)]
    pub dropped: u64,
    #[serde(borrow)]
    spans: Option<&'a RawValue>,
    #[serde(borrow)]
    tags: Option<&'a RawValue>,
    #[serde(borrow)]
    service: Option<&'a RawValue>,
    /// The whole incident.
    #[serde(skip)]
    json: &'a str,
}

#[derive(Deserialize)]
pub struct Location<'a> {
    #[serde(borrow)]
    pub file: Cow<'a, str>,
    pub line: u32,
}

impl<'a> Head<'a> {
    /// Reads the object that runs to the end of `line`. What stands before it is a prefix, such as
    /// those of `kubectl logs` and `docker compose logs`.
    ///
    /// Only the first object is tried. In a torn line, a later one may be a related failure, which
    /// looks like an incident.
    pub fn find(line: &'a str) -> Result<Self, Skip> {
        let opens_object = |at: &usize| line[at + 1..].trim_start().starts_with('"');
        let start = memchr::memchr_iter(b'{', line.as_bytes()).find(opens_object);
        let json = &line[start.ok_or(Skip::Other)?..];
        match serde_json::from_str::<Self>(json) {
            Ok(head) if head.v == 1 => Ok(Self { json, ..head }),
            Ok(_) => Err(Skip::Version),
            // Other loggers have a `v` too, but not before an `id`.
            Err(error)
                if json.contains("\"fingerprint\"") || json.starts_with("{\"v\":1,\"id\"") =>
            {
                Err(Skip::damaged(json, &error))
            }
            Err(_) => Err(Skip::Other),
        }
    }

    /// All of it.
    pub fn incident(&self) -> Result<Incident, Skip> {
        // The library reads times only as it writes them.
        serde_json::from_str(self.json).or_else(|_| {
            let json = in_utc(self.json).unwrap_or_else(|| self.json.into());
            serde_json::from_str(&json).map_err(|error| Skip::damaged(&json, &error))
        })
    }

    /// How many failures it stands for.
    pub fn count(&self) -> u64 {
        self.dropped.max(1).saturating_add(self.throttled)
    }

    /// The value of `name`: in the innermost span that has it, else as a tag, else as a key of the
    /// incident. `service` is the program's name, `version` its version, and `location` a file and line.
    pub fn field(&self, name: &str) -> Option<Cow<'a, str>> {
        let in_spans = || {
            let spans: Vec<&RawValue> = serde_json::from_str(self.spans?.get()).ok()?;
            spans.iter().find_map(|span| member(member(span.get(), "fields")?, name))
        };
        let own = || match name {
            "service" => member(self.service?.get(), "name"),
            "version" => member(self.service?.get(), "version"),
            _ => member(self.json, name),
        };
        let json = match in_spans().or_else(|| member(self.tags?.get(), name)) {
            None if name == "location" => {
                return self.location.as_ref().map(|at| format!("{}:{}", at.file, at.line).into());
            }
            found => found.or_else(own)?,
        };
        match serde_json::from_str(json).ok()? {
            Value::String(text) => Some(text.into()),
            _ => Some(json.into()),
        }
    }
}

/// The JSON of one member of an object.
fn member<'a>(object: &'a str, name: &str) -> Option<&'a str> {
    #[derive(Deserialize)]
    struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

    struct Member<'n>(&'n str);

    impl<'a> Visitor<'a> for Member<'_> {
        type Value = Option<&'a RawValue>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("an object")
        }

        fn visit_map<M: MapAccess<'a>>(self, mut map: M) -> Result<Self::Value, M::Error> {
            let mut found = None;
            while let Some(Key(key)) = map.next_key()? {
                if key == self.0 {
                    found = Some(map.next_value()?);
                } else {
                    map.next_value::<IgnoredAny>()?;
                }
            }
            Ok(found)
        }
    }

    Some(serde_json::Deserializer::from_str(object).deserialize_map(Member(name)).ok()??.get())
}

/// The JSON of an incident or an event, with its time and those inside it in UTC. All else keeps its
/// order, which for a span's fields is the program's.
fn in_utc(json: &str) -> Option<String> {
    #[derive(Deserialize)]
    struct Timed<'a> {
        #[serde(borrow)]
        time: &'a RawValue,
        #[serde(default)]
        events: Vec<Timed<'a>>,
        #[serde(default)]
        related: Vec<Timed<'a>>,
    }

    let (mut left, mut times) = (vec![serde_json::from_str::<Timed<'_>>(json).ok()?], Vec::new());
    while let Some(timed) = left.pop() {
        times.push(timed.time.get());
        left.extend(timed.events.into_iter().chain(timed.related));
    }
    // Each is a slice of `json`.
    times.sort_by_key(|text| text.as_ptr());
    let (mut out, mut done) = (String::new(), 0);
    for text in times {
        let start = text.as_ptr().addr() - json.as_ptr().addr();
        let time: Timestamp = text.trim_matches('"').parse().ok()?;
        out += &format!("{}\"{time}\"", &json[done..start]);
        done = start + text.len();
    }
    Some(out + &json[done..])
}

fn time<'de, D: Deserializer<'de>>(from: D) -> Result<Timestamp, D::Error> {
    const EXPECTED: &str = "a time since 1970 with its offset, such as 2027-01-02T10:30:00Z";
    let text = <&str>::deserialize(from)?;
    let time = text.parse().ok().filter(|time| *time >= Timestamp::UNIX_EPOCH);
    time.ok_or_else(|| de::Error::invalid_value(Unexpected::Str(text), &EXPECTED))
}

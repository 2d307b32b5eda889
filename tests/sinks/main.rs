//! The sinks that print on this machine: `Stderr`, `CrashFile` and `Json`.

mod arbitrary;
mod bursts;
mod choosing;
mod colour;
mod crash_file;
mod files;
mod format;
mod inert;
mod layout;
mod schema;
mod services;
mod snippets;
mod stdout;
mod streams;

use std::{
    io::{self, Seek, Write},
    sync::{Arc, Mutex},
};

use lastword::sinks::{Incident, Json, Sink, host};
use lastword_tests::Program;

lastword::test::claim_hook!();

fn program(scenario: &str) -> Program {
    Program::new(env!("CARGO_BIN_EXE_sinks"), scenario)
}

/// A program whose `Stderr` sink shows `incidents`, in the form `full` or `brief`.
fn replay(form: &str, incidents: &[Incident]) -> Program {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(incidents.iter().map(json).collect::<String>().as_bytes()).unwrap();
    file.rewind().unwrap();
    program("replay").env("FORM", form).with(|command| _ = command.stdin(file))
}

/// An incident of format version 1 that uses every key.
const FIXTURE: &str = include_str!("fixtures/v1.json");

/// What `{:?}` shows of a report with this incident.
fn plain(incident: &Incident) -> String {
    let mut out = String::new();
    host::plain(incident, &mut out);
    out
}

/// What the `Json` sink writes for `incident`.
fn json(incident: &Incident) -> String {
    let buffer = Buffer::default();
    Json::new(buffer.clone()).emit(incident).unwrap();
    buffer.text()
}

#[derive(Clone, Default)]
struct Buffer(Arc<Mutex<Vec<u8>>>);

impl Buffer {
    fn text(&self) -> String {
        String::from_utf8(self.0.lock().unwrap().clone()).unwrap()
    }
}

impl Write for Buffer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

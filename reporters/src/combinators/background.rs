//! Runs any sink on a delivery thread.

use std::{any, io, sync::Arc, time::Duration};

use crate::{
    Format, Incident, Sink,
    clock::Instant,
    queue::{Answer, Attempt, Queue, Transport},
    sink::is_off,
};

pub(super) struct Background<S: Sink>(Queue<Wrapped<S>>);

struct Wrapped<S>(S);

impl<S: Sink> Background<S> {
    pub(super) fn new(sink: S) -> Self {
        Self(Queue::new(Wrapped(sink)))
    }

    fn sink(&self) -> &S {
        &self.0.transport().0
    }
}

impl<S: Sink> Sink for Background<S> {
    fn emit(&self, incident: &Incident) -> io::Result<()> {
        self.0.emit(incident)
    }

    fn flush(&self, timeout: Duration) -> io::Result<()> {
        let start = Instant::now();
        let queue = self.0.flush(timeout);
        queue.and(self.sink().flush(timeout.saturating_sub(start.elapsed())))
    }

    fn stderr_format(&self) -> Option<Format> {
        self.sink().stderr_format()
    }
}

impl<S: Sink> Transport for Wrapped<S> {
    fn destination(&self) -> &str {
        any::type_name::<S>()
    }

    fn send(&self, batch: &[Arc<Incident>]) -> Attempt {
        match batch.iter().try_for_each(|incident| self.0.emit(incident)) {
            Ok(()) => Answer::Delivered.into(),
            Err(error) if is_off(&error) => Answer::Off.into(),
            Err(error) => Answer::Refused(error.to_string()).into(),
        }
    }
}

//! Checks that a [`Sink`] keeps its contract.

mod rules;

use std::{
    error::Error,
    fmt,
    sync::{Arc, mpsc},
    thread,
    time::Duration,
};

use rules::{RULES, Subject};

use crate::Sink;

/// How long one rule may take before the sink is taken to hang.
const RULE_DEADLINE: Duration = Duration::from_secs(30);

/// Tests a sink against every rule of the contract.
///
/// `open` is called once per rule. It returns a fresh sink, and a function that reads back all the
/// records that this sink has delivered: one string per record, in any format that shows the ASCII
/// words of an incident's message.
///
/// | Rule | The sink… |
/// |---|---|
/// | `delivers` | makes one record of an incident of each rank above benign, by the time `flush` returns |
/// | `minimal` | takes an incident that has nothing but a message, and a benign one |
/// | `complete` | takes one with every field set, NaN and 128-bit integers among them |
/// | `large` | takes one with long texts and hundreds of causes, spans and related failures |
/// | `escapes` | is not led by line breaks, quotes or control characters to split or lose a record |
/// | `concurrent` | keeps records whole and loses none when eight threads emit at once |
/// | `flushes` | can be flushed when empty, twice, and with any timeout, and takes more afterwards |
/// | `deadline` | returns from `flush` on time |
/// | `teardown` | works from a thread-local destructor |
///
/// # Errors
///
/// If the sink breaks a rule. An error, a panic and a hang all count.
///
/// ```
/// use lastword_sinks::{Incident, Sink, conformance};
/// use std::sync::{Arc, Mutex};
///
/// #[derive(Default)]
/// struct Messages(Mutex<Vec<String>>);
///
/// impl Sink for Messages {
///     fn emit(&self, incident: &Incident) -> std::io::Result<()> {
///         self.0.lock().unwrap().push(incident.message.to_string());
///         Ok(())
///     }
/// }
///
/// conformance::check(|| {
///     let sink = Arc::new(Messages::default());
///     (sink.clone(), move || sink.0.lock().unwrap().clone())
/// })?;
/// # Ok::<(), conformance::Violations>(())
/// ```
pub fn check<S, R>(mut open: impl FnMut() -> (S, R)) -> Result<(), Violations>
where
    S: Sink,
    R: FnMut() -> Vec<String> + Send + 'static,
{
    let mut violations = Vec::new();
    for (name, rule) in RULES {
        let (sink, read) = open();
        let mut subject = Subject { sink: Arc::new(sink), read: Box::new(read) };
        let (verdict, awaited) = mpsc::channel();
        thread::spawn(move || verdict.send(rule(&mut subject)));
        let problem = match awaited.recv_timeout(RULE_DEADLINE) {
            Ok(Ok(())) => continue,
            Ok(Err(problem)) => problem,
            Err(mpsc::RecvTimeoutError::Timeout) => "it hung".into(),
            Err(mpsc::RecvTimeoutError::Disconnected) => "it panicked".into(),
        };
        violations.push((name, problem));
    }
    if violations.is_empty() { Ok(()) } else { Err(Violations(violations)) }
}

/// The rules that a sink broke. It shows one a line, each with what went wrong.
pub struct Violations(Vec<(&'static str, String)>);

impl Violations {
    /// The names of the rules.
    pub fn rules(&self) -> impl Iterator<Item = &'static str> {
        self.0.iter().map(|(rule, _)| *rule)
    }
}

impl fmt::Display for Violations {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the sink breaks its contract")?;
        self.0.iter().try_for_each(|(rule, problem)| write!(f, "\n  {rule}: {problem}"))
    }
}

/// The same as `Display`, since this is what `unwrap` shows.
impl fmt::Debug for Violations {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Error for Violations {}

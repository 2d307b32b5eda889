//! The sink for people.

mod burst;

use std::{fmt, io, sync::Mutex, time::Duration};

#[cfg(feature = "issue-url")]
use color_eyre::ErrorKind;
#[cfg(feature = "color")]
use color_eyre::config::HookBuilder;

use self::burst::{Burst, Repeats, Verdict};
#[cfg(feature = "color")]
use crate::render::colour::Painter;
use crate::{
    Format, Incident, Kind, Sink,
    fallback::{self, News},
    process::{PerProcess, lock_within},
    render::{self, Form, look::Look, page::Page},
    stream::{Patience, console},
};

/// How long to wait for the counts. They are only held for a moment, unless a crash has stopped
/// the thread that holds them.
const PATIENCE: Duration = Duration::from_millis(200);

type Around = dyn Fn(&mut dyn FnMut()) + Send + Sync;

/// Writes each incident to stderr as a report for people: what failed, why, where, in which spans,
/// and what to do. A benign stop prints nothing.
///
/// On a terminal the report is wrapped to its width, and color-eyre colours it. Elsewhere it is plain
/// text in the same layout. `NO_COLOR` turns colour off and `CLICOLOR_FORCE` turns it on.
///
/// A burst is folded. After five reports from one place in ten seconds, a failure that says something
/// new gets one line, and a repeat is counted. [`flush`](Sink::flush) says the counts at the latest.
///
/// ```
/// use lastword_sinks::{Incident, Kind, Sink, Stderr};
///
/// Stderr::new().emit(&Incident::new(Kind::Error, "reading the config"))?;
/// # Ok::<(), std::io::Error>(())
/// ```
pub struct Stderr {
    form: Form,
    look: Look,
    around: Box<Around>,
    burst: PerProcess<Mutex<Burst>>,
    #[cfg(feature = "color")]
    painter: Painter,
    /// Which incidents get the issue link, if the style has one.
    #[cfg(feature = "color")]
    wants_link: Box<dyn Fn(&Incident) -> bool + Send + Sync>,
}

impl Stderr {
    /// Shows everything, in colours that suit dark and light terminals.
    pub fn new() -> Self {
        Self {
            form: Form::Full,
            look: Look::of_stderr(),
            around: Box::new(|write| write()),
            burst: PerProcess::new(),
            #[cfg(feature = "color")]
            painter: Painter::new(None),
            #[cfg(feature = "color")]
            wants_link: Box::new(|_| true),
        }
    }

    /// Shows only what a program's user needs: the causes on one line, the snippets and sections,
    /// one line for each related failure, and the help. It has no places in the code, spans or ids.
    /// Another sink can keep those.
    ///
    /// ```
    /// let for_the_user = lastword_sinks::Stderr::new().brief();
    /// ```
    #[must_use]
    pub fn brief(mut self) -> Self {
        self.form = Form::Brief;
        self
    }

    /// Calls `hook` for each write, so that a progress bar or a full-screen program can step aside.
    ///
    /// The hook calls its argument to write the report. If it does not, the report is written once
    /// the hook returns. It may run on any thread and on several at once, and also after a panic or
    /// a crash.
    ///
    /// ```
    /// let sink = lastword_sinks::Stderr::new().around(|write| {
    ///     eprint!("\r\x1b[K");
    ///     write();
    ///     eprint!("working…");
    /// });
    /// ```
    #[must_use]
    pub fn around(mut self, hook: impl Fn(&mut dyn FnMut()) + Send + Sync + 'static) -> Self {
        self.around = Box::new(hook);
        self
    }

    /// Draws the report with color-eyre's own settings: its theme for the headline and the help,
    /// and its issue link under the `issue-url` feature.
    ///
    /// The link holds the redacted chain, and is shown with or without colour. A crash, a brief
    /// report and one from a forked child have none. Frame filters and panic settings are unused.
    ///
    /// Choose who gets the link with this sink's `issue_filter`, not the builder's. color-eyre keeps
    /// that one private, and would show it every failure as `Recoverable`, even a panic.
    ///
    /// ```
    /// use lastword_sinks::{Stderr, style::{HookBuilder, Theme}};
    ///
    /// let sink = Stderr::new().style(HookBuilder::new().theme(Theme::light()));
    /// ```
    #[cfg(feature = "color")]
    #[must_use]
    pub fn style(mut self, builder: HookBuilder) -> Self {
        self.painter = Painter::new(Some(builder));
        self
    }

    /// Shows the [style](Self::style)'s issue link only where `filter` is true. It needs the
    /// `issue-url` feature, and takes the closure that color-eyre's `issue_filter` takes.
    ///
    /// A panic is `NonRecoverable`, with its message as a `String`. Anything else is `Recoverable`,
    /// with the chain on one line. Both are redacted copies, so the program's own types are gone.
    ///
    /// ```
    /// use lastword_sinks::{Stderr, style::{ErrorKind, HookBuilder}};
    ///
    /// let sink = Stderr::new()
    ///     .style(HookBuilder::new().issue_url("https://example.com/issues/new"))
    ///     .issue_filter(|kind| matches!(kind, ErrorKind::NonRecoverable(_)));
    /// ```
    #[cfg(feature = "issue-url")]
    #[must_use]
    pub fn issue_filter(
        mut self,
        filter: impl Fn(ErrorKind<'_>) -> bool + Send + Sync + 'static,
    ) -> Self {
        let wants_link = move |incident: &Incident| {
            let message = incident.message.to_string();
            if incident.kind >= Kind::Panic {
                filter(ErrorKind::NonRecoverable(&message))
            } else {
                filter(ErrorKind::Recoverable(&io::Error::other(message)))
            }
        };
        self.wants_link = Box::new(wants_link);
        self
    }

    fn with_burst<T>(&self, work: impl FnOnce(&mut Burst) -> T) -> Option<T> {
        lock_within(self.burst.get_or_init(Mutex::default), PATIENCE).map(|mut it| work(&mut it))
    }

    fn record(&self, incident: &Incident, verdict: Verdict) -> String {
        let mut out = String::new();
        match verdict {
            Verdict::Counted { is_first: false } => return out,
            Verdict::Counted { is_first: true } => out += "… repeats are counted from here on",
            Verdict::Line => {
                self.form.line(incident, &mut Page::new(&mut out, self.look.measured()))
            }
            Verdict::Whole => {
                out = self.whole(incident, self.look.measured());
                // More may follow a failure that the program survives, so a blank line sets it apart.
                if self.form == Form::Full && !incident.fatal {
                    out += "\n";
                }
            }
        }
        out + "\n"
    }

    fn unpainted(&self, incident: &Incident, look: Look) -> String {
        let mut out = String::with_capacity(1024);
        self.form.write(incident, &mut Page::new(&mut out, look));
        out
    }

    #[cfg(not(feature = "color"))]
    fn whole(&self, incident: &Incident, look: Look) -> String {
        self.unpainted(incident, look)
    }

    #[cfg(feature = "color")]
    fn whole(&self, incident: &Incident, look: Look) -> String {
        let painted = look.colour.then(|| self.painter.draw(incident, self.form, look)).flatten();
        let mut out = painted.unwrap_or_else(|| self.unpainted(incident, look));
        if self.form == Form::Full
            && let Some(link) = self.painter.link(incident)
            && (self.wants_link)(incident)
        {
            out.extend(["\n\n", &link]);
        }
        out
    }

    fn say(&self, counts: &[Repeats]) -> io::Result<()> {
        let mut out = String::new();
        for Repeats { count, kind, message } in counts {
            let page = &mut Page::new(&mut out, self.look.measured());
            render::summary(*kind, message, page.number(*count).put(" more like this: "));
            page.line("");
        }
        self.write(&out, |lines| console::write_record(lines, Patience::Bounded))
    }

    /// Calls `write` exactly once, inside the hook if there is anything to write.
    fn write(&self, text: &str, write: impl Fn(&[u8]) -> io::Result<()>) -> io::Result<()> {
        let mut result = None;
        if !text.is_empty() {
            (self.around)(&mut || _ = result.get_or_insert_with(|| write(text.as_bytes())));
        }
        result.unwrap_or_else(|| write(text.as_bytes()))
    }
}

impl Default for Stderr {
    fn default() -> Self {
        Self::new()
    }
}

impl Sink for Stderr {
    fn emit(&self, incident: &Incident) -> io::Result<()> {
        if incident.kind == Kind::Benign {
            return Ok(());
        }
        let judged = self.with_burst(|burst| burst.judge(incident, self.form));
        let (counts, verdict) = judged.unwrap_or((Vec::new(), Verdict::Whole));
        if !counts.is_empty() {
            // An error from here would say that `incident` is lost, which only its own write can tell.
            let _ = self.say(&counts);
        }
        if let Verdict::Counted { .. } = verdict {
            fallback::note(incident, News::Counted);
        }
        self.write(&self.record(incident, verdict), |record| fallback::show(incident, record))
    }

    fn flush(&self, _: Duration) -> io::Result<()> {
        let counts = self.with_burst(Burst::take_counts).ok_or(io::ErrorKind::TimedOut)?;
        if counts.is_empty() { Ok(()) } else { self.say(&counts) }
    }

    fn stderr_format(&self) -> Option<Format> {
        Some(Format::Text)
    }
}

impl Drop for Stderr {
    fn drop(&mut self) {
        let _ = self.flush(PATIENCE);
    }
}

impl fmt::Debug for Stderr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Stderr").field("form", &self.form).field("look", &self.look).finish()
    }
}

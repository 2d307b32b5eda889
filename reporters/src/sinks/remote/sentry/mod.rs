//! The Sentry sink.

mod event;
mod images;
mod labels;
mod schema;

use std::{io, sync::Arc, time::Duration};

use event::Origin;
use ureq_proto::http::{HeaderMap, HeaderValue, StatusCode};

use super::{
    http::{self, Client, Options, Response, url::Url},
    setting::Setting,
    switch::{Switch, or_off},
};
use crate::{
    Incident, Kind, Sink,
    queue::{Answer, Attempt, Transport},
};

/// The pause that the protocol prescribes for a rate limit that names none.
const DEFAULT_PAUSE: Duration = Duration::from_secs(60);
const ADVICE: &str = "check the DSN's scheme, host and path";

/// Sends incidents to Sentry, or to a server that speaks its protocol. It leaves out benign ones.
/// It needs the `sentry` feature.
///
/// It delivers in the [background](crate::SinkExt::background), and what it cannot deliver goes to
/// stderr. Making one opens no connection.
///
/// ```
/// use lastword_sinks::Sentry;
///
/// let sink = Sentry::new("https://0123abcd@sentry.example.com/42")?;
/// assert_eq!(format!("{sink:?}"), r#"Sentry("https://sentry.example.com")"#);
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Debug)]
pub struct Sentry(pub(crate) Switch<Project>);

impl Sentry {
    /// Sends to the project that `SENTRY_DSN` names. Without one the sink is off, and incidents go
    /// to the other sinks or to stderr. So it is with a bad one, after a notice.
    pub fn from_env() -> io::Result<Self> {
        let project = |dsn| or_off(endpoint(&dsn).and_then(Project::new), "Sentry");
        Ok(Self(Switch::new(Setting::from_env("SENTRY_DSN").and_then(project))))
    }

    /// Sends to the project that `dsn` names. An empty one leaves the sink off, and a bad one is an
    /// error. `SENTRY_RELEASE` and `SENTRY_ENVIRONMENT` apply.
    pub fn new(dsn: &str) -> io::Result<Self> {
        let dsn = Some(Setting::new("the Sentry DSN", dsn)).filter(|dsn| !dsn.value.is_empty());
        let endpoint = dsn.as_ref().map(endpoint).transpose()?;
        Ok(Self(Switch::new(endpoint.and_then(|it| or_off(Project::new(it), "Sentry")))))
    }
}

/// Where the envelopes for `dsn` go, and the header that lets them in.
fn endpoint(dsn: &Setting) -> io::Result<(Url, HeaderMap)> {
    let lacks = |part| {
        dsn.invalid(format_args!("has no valid {part}: its form is https://KEY@HOST/PROJECT"))
    };
    let mut url = Url::parse(dsn)?;
    let (key, _) =
        url.login.take().filter(|(key, _)| !key.is_empty()).ok_or_else(|| lacks("key"))?;
    let (prefix, project) =
        url.path.trim_end_matches('/').rsplit_once('/').ok_or_else(|| lacks("project"))?;
    url.path = format!("{prefix}/api/{project}/envelope/");

    let auth =
        format!("Sentry sentry_version=7, sentry_client={}, sentry_key={key}", http::USER_AGENT);
    let mut headers = HeaderMap::new();
    headers.insert("x-sentry-auth", HeaderValue::try_from(auth).map_err(|_| lacks("key"))?);
    Ok((url, headers))
}

impl Sink for Sentry {
    fn emit(&self, incident: &Incident) -> io::Result<()> {
        if incident.kind == Kind::Benign { Ok(()) } else { self.0.emit(incident) }
    }

    fn flush(&self, timeout: Duration) -> io::Result<()> {
        self.0.flush(timeout)
    }
}

pub(crate) struct Project {
    client: Client,
    origin: Origin,
}

impl Project {
    fn new((url, headers): (Url, HeaderMap)) -> io::Result<Self> {
        let options = Options::new("application/x-sentry-envelope", ADVICE);
        Ok(Self { client: Client::new(url, headers, options)?, origin: Origin::from_env() })
    }
}

impl Transport for Project {
    const IS_TRACKER: bool = true;

    fn destination(&self) -> &str {
        self.client.destination()
    }

    fn send(&self, batch: &[Arc<Incident>]) -> Attempt {
        let envelope = match event::envelope(&batch[0], &self.origin) {
            Ok(envelope) => envelope,
            Err(error) => return Answer::Refused(error.to_string()).into(),
        };
        let response = match self.client.post(&envelope) {
            Ok(response) => response,
            Err(answer) => return answer.into(),
        };
        // The protocol allows a retry only where no response came.
        let answer = if response.status().is_success() {
            Answer::Delivered
        } else {
            let text = String::from_utf8_lossy(response.body());
            Answer::Refused(self.client.answered(response.status(), &text))
        };
        Attempt { answer, pause: rate_limit(&response) }
    }
}

/// How long `response` forbids error events.
fn rate_limit(response: &Response) -> Option<Duration> {
    let headers = response.headers().get_all("x-sentry-rate-limits");
    let quotas =
        headers.iter().filter_map(|value| value.to_str().ok()).flat_map(|value| value.split(','));
    let mut quotas = quotas.filter(|quota| !quota.trim().is_empty()).peekable();
    if quotas.peek().is_none() {
        let is_limited = response.status() == StatusCode::TOO_MANY_REQUESTS;
        return is_limited.then(|| http::retry_after(response).unwrap_or(DEFAULT_PAUSE));
    }
    // A quota is `seconds:category;category:…`, and one with no categories covers them all.
    let pause = |quota: &str| {
        let mut parts = quota.split(':').map(str::trim);
        let pause = parts.next().and_then(http::seconds).unwrap_or(DEFAULT_PAUSE);
        let categories = parts.next().unwrap_or_default();
        (categories.is_empty() || categories.split(';').any(|name| name == "error"))
            .then_some(pause)
    };
    quotas.filter_map(pause).max()
}

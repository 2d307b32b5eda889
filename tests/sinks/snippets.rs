//! Places in the user's input, by `.snippet(…)` and from miette.

use std::ops::Range;

use lastword::{prelude::*, sinks::Incident, test::capture};
use miette::{Diagnostic, NamedSource, SourceSpan};
use thiserror::Error;

use crate::{arbitrary, json, plain, replay};

fn incident_of(report: impl FnOnce() -> Report) -> Incident {
    capture(|| _ = lastword::report(report())).remove(0)
}

fn pointing(text: &str, range: Range<usize>) -> Incident {
    incident_of(|| eyre!("bad").snippet("app.toml", text, range, "here"))
}

fn place_of(text: &str, part: &str) -> Range<usize> {
    let start = text.rfind(part).unwrap();
    start..start + part.len()
}

/// The first snippet's text, with its marked part in guillemets.
fn marked(incident: &Incident) -> String {
    let it = &incident.snippets[0];
    format!("{}«{}»{}", &it.text[..it.start], &it.text[it.start..it.end], &it.text[it.end..])
}

#[test]
fn a_snippet_is_drawn_and_kept_as_data() {
    let text = "a = 1\r\n\t名前 = eighty # why\r\nb = 2\r\n";
    let incident = pointing(text, place_of(text, "eighty"));
    let drawing = "\n\n --> app.toml:2:7\n2 |     名前 = eighty # why\n  |            ^^^^^^ here";
    assert!(plain(&incident).contains(drawing), "{}", plain(&incident));
    let data = r#""snippets":[{"name":"app.toml","line":2,"column":7,"text":"\t名前 = eighty # why","start":10,"end":16,"label":"here"}]"#;
    assert!(json(&incident).contains(data), "{}", json(&incident));
}

#[test]
fn the_mark_stays_in_place_when_secrets_are_removed() {
    let text =
        "db = { password = \"correct-horse-battery\", port = x, api_key = \"s3cr3t-9\", n = y }";
    let clean = "db = { password = \"[redacted]\", port = x, api_key = \"[redacted]\", n = y }";
    for (part, shown) in [
        ("db", "db"),
        ("x", "x"),
        ("y }", "y }"),
        ("s3cr3t-9", "[redacted]"),
        ("cr3", "[redacted]"),
        ("\"s3cr3t-9\"", "\"[redacted]\""),
    ] {
        let (incident, Range { start, end }) =
            (pointing(text, place_of(text, part)), place_of(clean, shown));
        assert_eq!(marked(&incident), format!("{}«{shown}»{}", &clean[..start], &clean[end..]));
        assert_eq!(incident.snippets[0].column as usize, place_of(text, part).start + 1);
    }
}

#[test]
fn a_secret_is_known_by_a_label_outside_the_lines_that_are_shown() {
    let key = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj";
    let pem = format!("-----BEGIN PRIVATE KEY-----\n{key}\n{key}\n-----END PRIVATE KEY-----\n");
    let long = format!("{{\"password\":\"{}\",\"port\":x}}", key.repeat(20));
    let repeated = format!("password = \"{key}\"\n\nport = \"{key}\"\n");
    for (text, part) in [(&pem, "VJTU"), (&long, "x}"), (&repeated, "port")] {
        let report = || eyre!("bad").snippet("a", text, place_of(text, part), "here");
        let line = json(&incident_of(report));
        assert!(!line.contains("VJTU") && line.contains("[redacted]"), "{line}");
        assert!(!format!("{:?}", report()).contains("VJTU"));
    }
}

#[test]
fn a_secret_in_the_input_is_removed_from_the_message_and_the_label() {
    let text = "password = \"correct-horse\"";
    let report =
        || eyre!("cannot use correct-horse").snippet("a", text, 0..8, "as in correct-horse");
    assert!(!json(&incident_of(report)).contains("correct-horse"));
}

#[test]
fn a_long_line_is_cut_and_keeps_its_column() {
    let text = format!("[{0}oops{0}]", "1,".repeat(1 << 20));
    let incident = pointing(&text, place_of(&text, "oops"));
    assert_eq!(marked(&incident), format!("…{0}«oops»{0}…", "1,".repeat(80)));
    assert_eq!(incident.snippets[0].column, (2 << 20) + 2);
    assert!(pointing(&text, 0..text.len()).snippets[0].text.len() < 2000);
}

#[test]
fn any_range_of_any_text_can_be_drawn() {
    assert_eq!(marked(&pointing("a = [\n", 99..200)), "«»");
    assert_eq!(marked(&pointing("\u{feff}a = é\n", 8..9)), "a = «é»");
    assert_eq!(marked(&pointing("a = [\r\n1\r\nb", 4..10)), "a = «[\n1»");
    let rng = &mut fastrand::Rng::with_seed(1);
    for _ in 0..2000 {
        let text = arbitrary::text(rng) + arbitrary::text(rng);
        let incident = pointing(&text, rng.usize(..text.len() + 3)..rng.usize(..text.len() + 3));
        assert!(marked(&incident).contains('«') && plain(&incident).contains("^"), "{text:?}");
    }
}

#[derive(Debug, Diagnostic, Error)]
#[error("the types differ")]
#[diagnostic(code(app::types), help("make both numbers"), url("https://example.com/types"))]
struct Mismatch {
    #[source_code]
    source_code: NamedSource<String>,
    #[label("a number")]
    left: SourceSpan,
    #[label("a string")]
    right: SourceSpan,
    #[related]
    others: Vec<Unused>,
}

#[derive(Debug, Diagnostic, Error)]
#[error("`x` is unused")]
struct Unused(#[label("set here")] SourceSpan);

#[derive(Debug, Diagnostic, Error)]
#[error("compiling")]
struct Compiling(#[diagnostic_source] Mismatch);

fn mismatch() -> Mismatch {
    let text = "\n".repeat(300) + "x = 0\ny = 1 + \"a\"\n";
    let source_code = NamedSource::new("a.calc", text);
    let others = vec![Unused((300, 1).into())];
    Mismatch { source_code, left: (310, 1).into(), right: (314, 3).into(), others }
}

#[test]
fn a_diagnostic_keeps_its_labels_help_code_and_relatives() {
    let rest = "\n --> a.calc:302:5
302 | y = 1 + \"a\"
    |     ^   ^^^ a string
    |     |
    |     a number
└─ Error: `x` is unused
    --> a.calc:301:1
   301 | x = 0
       | ^ set here
Suggestion: make both numbers
Note: see https://example.com/types
";
    let wrapped = || Err::<(), _>(miette::Report::new(mismatch()).wrap_err("compiling"));
    for (incident, headline) in [
        (incident_of(|| Err::<(), _>(mismatch()).diagnose().unwrap_err()), ""),
        (incident_of(|| wrapped().into_report().unwrap_err()), "compiling: "),
        (
            incident_of(|| Err::<(), _>(Compiling(mismatch())).diagnose().unwrap_err()),
            "compiling: ",
        ),
    ] {
        assert_eq!(incident.code.as_deref(), Some("app::types"));
        assert!(incident.location.as_ref().unwrap().file.ends_with("snippets.rs"));
        let stderr = replay("brief", &[incident]).run().stderr;
        assert_eq!(stderr, format!("Error: {headline}the types differ{rest}"));
    }
    assert!(Err::<(), _>(mismatch()).diagnose().unwrap_err().is::<Mismatch>());
}

#[test]
fn related_diagnostics_past_the_limit_are_counted() {
    let others = (0..1000).map(|_| Unused((300, 1).into())).collect();
    let many = Err::<(), _>(Mismatch { others, ..mismatch() });
    let incident = incident_of(|| many.diagnose().unwrap_err());
    assert_eq!((incident.related.len(), incident.cut.related), (128, 872));
    assert!(incident.related.iter().all(|related| related.snippets.len() == 1));
}

#[test]
fn a_brief_report_has_the_help_that_goes_with_a_related_failures_snippet() {
    let other = || eyre!("bad float").snippet("a.kdl", "1.", 0..2, "here").suggestion("write 1.0");
    let incident = incident_of(|| eyre!("cannot parse").error(other()));
    let stderr = replay("brief", &[incident]).run().exits(0).stderr;
    assert!(stderr.ends_with("^^ here\n   Suggestion: write 1.0\n"), "{stderr}");
}

#[test]
fn a_parsers_own_caret_is_not_wrapped_away_from_its_line() {
    let (line, caret) = (format!("1 | {}oops", "ab ".repeat(20)), format!("  | {:60}^", ""));
    let mut look = lastword::sinks::host::Look::of_reader();
    (look.colour, look.width) = (false, Some(40));
    let report = look.report(&incident_of(|| eyre!("bad value\n{line}\n{caret}")));
    assert!(report.contains(&format!("│ {line}\n       │ {caret}\n")), "{report}");
}

//! `LASTWORD_SINK`.

use fastrand::Rng;
use lastword::sinks::host;
use lastword_tests::{Outcome, json_lines};

use crate::{arbitrary, program};

fn run(setting: &str) -> Outcome {
    program("error").env("LASTWORD_SINK", setting).run().exits(1)
}

#[test]
fn a_setting_as_people_type_it_works_like_the_clean_one() {
    let clean = run("stderr").stderr;
    for setting in ["", " ", ",", "STDERR", " Stderr , stderr,"] {
        assert_eq!(run(setting).stderr, clean, "{setting:?}");
    }
    assert_eq!(json_lines(&run(" JSON,json ").stderr).len(), 1);
}

#[test]
fn a_path_keeps_its_case_and_is_written_once_however_it_is_spelled() {
    let outcome = run("Json: My Errors.jsonl ,json:./My Errors.jsonl");
    assert_eq!(json_lines(&outcome.file("My Errors.jsonl")).len(), 1);
    assert_eq!(outcome.stderr, "");
}

#[test]
fn a_bad_setting_is_shown_with_its_cause_and_the_choices() {
    for (setting, cause) in [
        ("stderr,jsno", "no sink named `jsno`"),
        ("json:", "needs a path"),
        ("json:-", "write `json` for stderr, `json:/dev/stdout` for stdout, or `json:./-`"),
        ("json: STDOUT", "`json:/dev/stdout` for stdout"),
        ("json:stderr", "write `json` for stderr"),
        ("stderr:file", "`stderr` takes nothing after a colon"),
        ("json:missing/e.jsonl", "cannot open `missing/e.jsonl`: No such file or directory"),
        ("json:.", "cannot open `.`: Is a directory"),
    ] {
        let stderr = run(setting).stderr;
        for part in ["LASTWORD_SINK", cause, "stderr, json, json:PATH"] {
            assert!(stderr.contains(part), "{setting}: {stderr}");
        }
    }
}

#[test]
fn the_fixes_offered_for_a_streams_name_work() {
    assert_eq!(json_lines(&run("json:./-").file("-")).len(), 1);
    let outcome = program("panic").env("LASTWORD_SINK", "json:/dev/stdout").run().exits(101);
    assert_eq!(json_lines(&outcome.stdout).len(), 1);
}

#[test]
fn a_credential_typed_into_the_setting_is_not_repeated() {
    for setting in ["sentry:https://hunter2@127.0.0.1/1", "https://hunter2@127.0.0.1/1"] {
        let stderr = run(setting).stderr;
        assert!(stderr.contains("LASTWORD_SINK") && !stderr.contains("hunter2"), "{stderr}");
    }
}

#[cfg(not(feature = "remote"))]
#[test]
fn a_sink_whose_feature_is_off_names_the_feature() {
    for name in ["otlp", "sentry", "journald"] {
        let error = host::open_sinks(name).err().unwrap().to_string();
        assert!(error.contains(&format!("`{name}` feature")), "{error}");
        assert!(error.contains("json:PATH, otlp (feature off), sentry (feature off)"), "{error}");
    }
}

#[test]
fn whatever_parses_reads_back_the_same() {
    let words = ["json", "JSON:", "stderr", "Otlp", ",", ",", " ", ":"];
    let (rng, mut parsed) = (&mut Rng::with_seed(1), 0);
    for _ in 0..5000 {
        let piece = |_| match rng.usize(..=words.len()) {
            0 => arbitrary::text(rng),
            n => words[n - 1].into(),
        };
        let setting: String = (0..4).map(piece).collect();
        match host::parse_sinks(&setting) {
            Ok(choices) => {
                let clean: Vec<_> = choices.iter().map(ToString::to_string).collect();
                assert_eq!(host::parse_sinks(&clean.join(",")).unwrap(), choices);
                parsed += 1;
            }
            Err(error) => assert!(!error.to_string().contains(char::is_control), "{error:?}"),
        }
    }
    assert!(parsed > 500);
}

#[test]
#[cfg(unix)]
fn two_names_for_stderr_are_one_sink() {
    assert_eq!(lastword_tests::json_lines(&run("json,json:/dev/stderr").stderr).len(), 1);
}

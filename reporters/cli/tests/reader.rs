//! The `lastword` program, run on logs as people have them.

#![cfg(unix)]

use std::{
    fs,
    io::{self, BufRead, BufReader, Write},
    process::Command,
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use flate2::{Compression, write::GzEncoder};
use lastword::sinks::{Event, Incident, Kind, Location, Span};
use lastword_tests::{Outcome, Program, build, json_lines};
use serde_json::json;

const PROGRAM: &str = env!("CARGO_BIN_EXE_lastword");

/// Runs the program with these arguments, beside a file named `log`.
fn run(arguments: &str, log: impl AsRef<[u8]>) -> Outcome {
    let write = |command: &mut Command| {
        fs::write(command.get_current_dir().unwrap().join("log"), log).unwrap();
    };
    Program::new(PROGRAM, arguments).with(write).run()
}

fn incident(minute: u64, group: u8, message: &'static str, route: &'static str) -> Incident {
    let mut incident = Incident::new(Kind::Error, message);
    incident.id = serde_json::from_value(json!(format!("{minute:02}{:030}", 0))).unwrap();
    incident.time = UNIX_EPOCH + Duration::from_secs(minute * 60);
    incident.fingerprint = u64::from_be_bytes([group; 8]);
    incident.location = Some(Location { file: "src/db.rs".into(), line: group.into(), column: 5 });
    let mut span = Span::new("request");
    span.fields.push(("route".into(), route.into()));
    incident.spans.push(span.into());
    incident
}

fn line(incident: &Incident) -> String {
    serde_json::to_string(incident).unwrap() + "\n"
}

fn log() -> String {
    let mut incidents = [
        incident(30, 0xaa, "pool timed out", "/pay"),
        incident(0, 0x0b, "user 7 not found", "/users"),
        incident(59, 0x0b, "user «9» not found", "/pay"),
        incident(35, 0xaa, "pool timed out", "/pay"),
        incident(40, 0xcc, "the queue was full", ""),
    ];
    (incidents[3].throttled, incidents[4].dropped, incidents[2].fatal) = (6, 3, true);
    incidents[4].spans.clear();
    incidents[4].tags.push(("region".into(), "eu".into()));
    incidents.iter().map(line).collect()
}

const TOP: &str = "\
13 failures in 3 groups
from 1970-01-01 00:00:00 to 00:59:00 UTC

COUNT  FIRST     LAST      WHEN          GROUP
    8  00:30:00  00:35:00  ······▂█····  aaaaaaaa
       Error: pool timed out
              at src/db.rs:170, 6 throttled

    3  00:40:00  00:40:00  ········█···  cccccccc
       Error: the queue was full
              at src/db.rs:204, 3 dropped

    2  00:00:00  00:59:00  █··········█  0b0b0b0b
       Error: user «9» not found
              at src/db.rs:11, 1 fatal
";

/// The key and the count of each group.
fn counts(arguments: &str, log: String) -> Vec<(String, u64)> {
    let groups = json_lines(&run(&format!("top log --json {arguments}"), log).exits(0).stdout);
    let key = |group: &serde_json::Value| group["group"].as_str().unwrap_or("none").into();
    groups.iter().map(|group| (key(group), group["count"].as_u64().unwrap())).collect()
}

#[test]
fn top_lists_the_groups() {
    let outcome = run("top log", log()).exits(0);
    assert_eq!((&*outcome.stdout, &*outcome.stderr), (TOP, ""));
    assert_eq!(run("top", "").exits(0).stdout, "No incidents were read\n");
    let expected = json!({
        "group": "aaaaaaaaaaaaaaaa", "count": 8, "throttled": 6, "dropped": 0, "fatal": 0,
        "first": "1970-01-01T00:30:00.000000000Z", "last": "1970-01-01T00:35:00.000000000Z",
        "histogram": [0, 0, 0, 0, 0, 0, 1, 7, 0, 0, 0, 0], "id": format!("35{:030}", 0),
        "kind": "error", "message": "pool timed out", "file": "src/db.rs", "line": 170,
    });
    assert_eq!(json_lines(&run("top --json log", log()).stdout)[0], expected);
}

#[test]
fn top_groups_by_a_field_a_tag_or_a_key() {
    let pair = |key: &str, count| (key.to_owned(), count);
    assert_eq!(counts("--by route", log()), [pair("/pay", 9), pair("none", 3), pair("/users", 1)]);
    assert_eq!(counts("--by region", log()), [pair("none", 10), pair("eu", 3)]);
    assert_eq!(counts("--by fatal", log()), [pair("false", 12), pair("true", 1)]);
    assert_eq!(counts("--by location", log())[0], pair("src/db.rs:170", 8));
    assert!(run("top log --by rout", log()).exits(1).stderr.contains("named `rout`"));
}

#[test]
fn since_takes_an_age_or_a_time() {
    let mut recent = incident(0, 1, "now", "");
    recent.time = SystemTime::now();
    for (since, total) in [
        ("1h", 1),
        ("1970-01-01t00:35", 12),
        ("1970-01-01T00:35:01Z", 5),
        ("1970-01-01", 14),
        ("1970-01-01T05:35+05:00", 12),
        ("2D", 1),
    ] {
        let groups = counts(&format!("--since {since}"), log() + &line(&recent));
        assert_eq!(groups.iter().map(|group| group.1).sum::<u64>(), total, "{since}");
    }
    for unclear in ["01/02/2027", "10:30:00", "90"] {
        assert!(
            run(&format!("top log --since {unclear}"), "")
                .exits(2)
                .stderr
                .contains("a time such as")
        );
    }
}

#[test]
fn an_even_stream_has_an_even_histogram_in_any_order() {
    let at = |n: u64| {
        let mut incident = incident(0, 1, "tick", "");
        incident.time += Duration::from_secs(n * 7919 % 12_000);
        line(&incident)
    };
    let groups = json_lines(&run("top log --json", (0..12_000).map(at).collect::<String>()).stdout);
    let bins: Vec<u64> = serde_json::from_value(groups[0]["histogram"].clone()).unwrap();
    assert_eq!(bins.iter().sum::<u64>(), 12_000);
    assert!(bins.iter().all(|count| count.abs_diff(1000) < 50), "{bins:?}");
}

#[test]
fn a_log_reads_the_same_however_it_was_saved() {
    let gzip = |text: &str| {
        let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
        encoder.write_all(text.as_bytes()).unwrap();
        encoder.finish().unwrap()
    };
    let prefixed = |prefix| log().lines().flat_map(|line| [prefix, line, "\n"]).collect::<String>();
    for saved in [
        format!("\u{feff}{}\r\n\r\n", log().replace('\n', "\r\n")).into_bytes(),
        format!("\u{feff}{}", log()).encode_utf16().flat_map(u16::to_le_bytes).collect(),
        log().trim_end().into(),
        [gzip(&log()[..100]), gzip(&log()[100..])].concat(),
        prefixed("[pod/web-7d4b/app] 2027-01-02T10:00:00.000000000Z ").into(),
        prefixed("\x1b[36mweb-1  | \x1b[0m").into(),
    ] {
        let outcome = run("top log", saved).exits(0);
        assert_eq!((&*outcome.stdout, &*outcome.stderr), (TOP, ""));
    }
    let cut_short = run("top log", &gzip(&log())[..gzip(&log()).len() - 4]).exits(1);
    assert!(cut_short.stdout == TOP && cut_short.stderr.starts_with("Error: reading log: "));
}

#[test]
fn a_time_reads_the_same_in_any_offset() {
    let mut first = incident(30, 1, "first", "1970-01-01 05:30:00+05:00");
    first.events.push(Event::new(first.time, "INFO", "app", "before"));
    first.related.push(first.clone());
    let clean = line(&first);
    for command in ["top log", "show log"] {
        let expected = run(command, &clean).exits(0).stdout;
        for time in
            ["1970-01-01 00:30:00Z", "1970-01-01T06:00:00+05:30", "1969-12-31t19:30:00-0500"]
        {
            let outcome = run(command, clean.replace("1970-01-01T00:30:00.000000000Z", time));
            assert_eq!((&*outcome.stdout, &*outcome.stderr), (&*expected, ""), "{time}");
        }
    }
}

#[test]
fn a_log_that_cannot_be_read_is_told_why() {
    let pretty = serde_json::to_string_pretty(&[incident(0, 1, "one", "")]).unwrap();
    for (saved, why) in [
        (
            log().replace(".000000000Z", ""),
            "`time`: invalid value: string \"1970-01-01T00:30:00\", expected a time since 1970 with its offset",
        ),
        (
            log().replace("\"line\":", "\"line\":0.5,\"was\":"),
            "log:1: `line`: invalid type: floating",
        ),
        (log().replace('\n', "\r"), "its lines end in CR alone"),
        (pretty, "For an array, use `jq -c '.[]'`"),
    ] {
        let stderr = run("top log", saved).exits(1).stderr;
        assert!(stderr.contains(why), "{stderr}");
    }
}

#[test]
fn what_is_skipped_is_counted() {
    let mut torn = incident(1, 1, "torn", "");
    torn.related.push(incident(1, 2, "a relative, which is no incident of its own", ""));
    let others = "listening on {port}\n{\"v\":0,\"level\":30,\"msg\":\"hello\"}\n";
    let newer = line(&torn).replace("\"v\":1", "\"v\":2");
    let huge = line(&torn).replace("torn", &"x".repeat(9 << 20));
    let torn = line(&torn);
    let text = [others, &huge, &log(), &newer, &torn[..torn.len() - 3]].concat();
    let outcome = run("top log", [b"\xff\xff\n", text.as_bytes()].concat()).exits(0);
    assert_eq!(outcome.stdout, TOP);
    assert_eq!(
        outcome.stderr,
        "lastword: skipped 6 lines: 3 with no incident, 1 of another version than 1, 1 over 16 MiB, \
         1 damaged (log:11: EOF while parsing a list)\n"
    );
    assert!(run("top log", others).exits(1).stderr.contains("one JSON object on one line"));
}

#[test]
fn a_missing_file_fails_the_program_after_the_others_are_read() {
    let outcome = run("top gone log", log()).exits(1);
    assert!(outcome.stdout == TOP && outcome.stderr.starts_with("Error: reading gone: No such"));
}

#[test]
fn show_draws_one_incident_or_one_group() {
    let expected = "\
Error: user «9» not found
       at src/db.rs:11:5

Spans:
    0: request route=\"/pay\"

Group: 0b0b0b0b0b0b0b0b
Time: 1970-01-01T00:59:00.000Z
Incident: 59000000000000000000000000000000
";
    assert_eq!(run("show log --id 59", log()).exits(0).stdout, expected);
    for (arguments, count) in [("show log", 5), ("show log --group AAAA", 2)] {
        assert_eq!(run(arguments, log()).exits(0).stdout.matches("Error: ").count(), count);
    }
    assert_eq!(run("show log --id 77", log()).exits(1).stderr, "Error: no incident matches\n");
}

#[test]
fn a_log_cannot_drive_the_terminal() {
    let mut hostile = incident(0, 1, "\x1b[2J\u{202e}", "\x1b[2J");
    hostile.location.as_mut().unwrap().file = "\x1b[2J".into();
    for arguments in ["top log", "top log --by route", "top log --json", "show log"] {
        let stdout = run(arguments, line(&hostile)).exits(0).stdout;
        assert!(stdout.contains("[2J") && !stdout.contains(['\x1b', '\u{202e}']), "{stdout:?}");
    }
}

#[test]
fn show_follows_a_pipe() {
    let ((stdin, mut feed), (shown, stdout)) = (io::pipe().unwrap(), io::pipe().unwrap());
    let program = Program::new(PROGRAM, "show").with(|it| _ = it.stdin(stdin).stdout(stdout));
    let running = std::thread::spawn(|| program.run());
    let mut shown = BufReader::new(shown).lines().map(Result::unwrap);
    for line in log().split_inclusive('\n') {
        feed.write_all(line.as_bytes()).unwrap();
        assert!(shown.any(|line| line.starts_with("Incident: ")));
    }
    drop(feed);
    running.join().unwrap().exits(0);
}

#[cfg(target_os = "linux")]
#[test]
fn debug_info_names_the_frames_of_its_own_build_only() {
    let (app, directory) = (build("--bin sinks"), tempfile::tempdir().unwrap());
    let (stripped, debug) = (directory.path().join("app"), directory.path().join("app.debug"));
    for (option, output) in [("--strip-all", &stripped), ("--only-keep-debug", &debug)] {
        let status = Command::new("objcopy").arg(option).args([&app, output]).status();
        assert!(status.unwrap().success());
    }
    let failing = Program::new(&stripped, "panic").env("RUST_BACKTRACE", "1");
    let log = failing.env("LASTWORD_SINK", "json").run().exits(101).stderr;
    assert!(log.contains("\"build_id\"") && !log.contains("sinks::main"), "{log}");

    let named = run(&format!("show log --debug {}", debug.display()), &log).exits(0).stdout;
    let frames = named.split_once("Backtrace:").unwrap().1;
    assert!(frames.starts_with("\n    0: sinks::panic") && frames.contains("sinks.rs:"), "{named}");
    assert!(frames.contains("sinks::main") && !frames.contains("<unknown>"), "{named}");

    let refused = run(&format!("show log --debug {PROGRAM}"), &log).exits(1);
    assert!(refused.stderr.contains("is of another build") && !refused.stdout.contains("sinks::"));
}

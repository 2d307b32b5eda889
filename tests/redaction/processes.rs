//! What depends on the environment, the builder, or values that last as long as the process.

use lastword_tests::Program;

use crate::random;

fn program(scenario: &str) -> Program {
    Program::new(env!("CARGO_BIN_EXE_redaction"), scenario).both_sinks()
}

#[test]
fn generated_secrets_of_the_environment_go_wherever_they_appear() {
    let build = random("‹h40›");
    let run = program("environment")
        .env("API_KEY", random("‹a24›\n"))
        .env("DB_PASSWORD", "tulips")
        .env("BUILD", &build)
        .env("DATABASE_URL", random("postgres://a:‹l16›@db"))
        .run();
    assert_eq!(run.incident()["message"], format!("[redacted]\n tulips {build} [redacted]"));
}

#[test]
fn a_value_that_the_program_names_goes_from_all_later_output() {
    let run = program("told").env("RUST_LOG", "warn").run().exits(1);
    let after = "after: [redacted], [redacted], unripe/mango, [redacted], value5000";
    let incidents = run.incidents();
    assert_eq!(incidents[0]["message"], "before: ripe/mango");
    assert_eq!((incidents[1]["message"].as_str().unwrap(), run.stdout.trim()), (after, after));
    assert_eq!(incidents[1]["spans"][0]["fields"]["fruit"], "[redacted]");
    assert!(run.stderr.contains("logged [redacted]"), "{}", run.stderr);
}

#[test]
fn redaction_can_be_switched_off() {
    let key = random("ghp_‹a36›");
    let incident = program("off").env("API_KEY", &key).run().incident();
    assert_eq!(incident["message"], format!("password=tulips {key}"));
    assert_eq!(incident["spans"][0]["fields"]["password"], "tulips");
}

#[test]
fn a_source_line_loses_its_literal_and_keeps_its_code() {
    let run = program("source").env("RUST_BACKTRACE", "full").run().exits(1);
    for line in [r#"const API_KEY: &str = "[redacted]";"#, "let secret = password + 1;"] {
        assert!(run.stderr.contains(line), "{}", run.stderr);
    }
}

#[test]
fn a_weak_password_goes_from_the_failure_that_follows_its_panic_and_from_no_other() {
    let run = program("weak_panic").run().exits(1);
    assert!(run.stdout.contains("bad [redacted]"), "{}", run.stdout);
    let incidents = run.incidents();
    let [panic, other, joined] = &incidents[..] else { panic!("{incidents:#?}") };
    assert_eq!(panic["message"], "bad [redacted]");
    assert_eq!(other["message"], "the database is down");
    assert!(joined["message"].as_str().unwrap().contains("bad [redacted]"), "{joined}");
}

#[test]
fn a_weak_password_goes_from_each_log_line_that_quotes_its_panic() {
    let run = program("weak_panic_logged").env("RUST_LOG", "error").run().exits(1);
    let events = &run.incidents()[2]["events"];
    assert_eq!(events.to_string().matches("bad [redacted]").count(), 2, "{events}");
    assert!(run.stdout.contains("bad [redacted]"), "{}", run.stdout);
    assert!(!run.stderr.contains("bad database"), "{}", run.stderr);
    assert!(run.stderr.contains("nothing panicked, but the database is down"), "{}", run.stderr);
}

#[test]
fn a_weak_password_goes_from_a_panic_that_is_resumed() {
    let incidents = serde_json::json!(program("weak_panic_resumed").run().exits(101).incidents());
    assert_eq!(lastword_tests::each(&incidents, "message"), ["bad [redacted]"; 2]);
}

#[test]
#[cfg(target_os = "linux")]
#[cfg_attr(not(feature = "crash"), ignore = "needs `crash`")]
fn the_short_record_of_a_crash_follows_the_same_rules() {
    let program = program("crash").env("LASTWORD_SINK", "json");
    let program = program.env("SHAPED", random("ghp_‹l36›")).env("API_KEY", random("‹a24›"));
    let record = lastword_tests::json_lines(&program.run().dies_by(libc::SIGABRT).stderr).remove(0);
    let fields = serde_json::json!({
        "shaped": "[redacted]", "bare": "[redacted]", "told": "[redacted]", "url": "[redacted]",
        "hint": "postgres is down", "token": "function",
    });
    assert_eq!(record["spans"][0]["fields"], fields);
}

#[test]
fn a_panic_outside_every_span_loses_the_generated_secrets_of_the_open_ones() {
    let run = program(&format!("panic_in_a_pool {}", random("‹a16›"))).run().exits(101);
    assert_eq!(run.incidents()[0]["message"], "denied [redacted]");
    let run = program("panic_in_a_pool database").run().exits(101);
    assert_eq!(run.incidents()[0]["message"], "denied database");
}

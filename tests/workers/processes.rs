//! Real rayon and real tokio.

use lastword_tests::{Outcome, Program, each};
use serde_json::json;

fn workers(scenario: &str) -> Outcome {
    Program::new(env!("CARGO_BIN_EXE_workers"), scenario).both_sinks().run()
}

#[test]
fn the_panic_leads_and_all_are_kept_in_every_run() {
    for scenario in ["on_rayon", "on_tokio current", "on_tokio multi"].repeat(10) {
        let run = workers(scenario).exits(101);
        let incident = run.incident();
        assert_eq!(incident["message"], "boom");
        assert_eq!(each(&incident["related"], "message"), ["bad item", "bad item", "end of input"]);
        for failure in incident["related"].as_array().unwrap().iter().chain([&incident]) {
            assert_eq!(each(&failure["spans"], "name"), ["work", "batch"]);
        }
        assert_eq!(run.stderr.matches("boom").count(), 1, "{}", run.stderr);
    }
}

#[test]
fn a_million_failures_are_counted_in_bounded_memory() {
    let run = workers("million").exits(1);
    let incident = run.incident();
    assert_eq!(incident["message"], "the real one");
    assert_eq!(incident["cut"]["related"], 999_999 - each(&incident["related"], "kind").len());
    let peak_kib: u64 = run.stdout.trim().parse().unwrap();
    assert!(peak_kib < 30_000, "{peak_kib} KiB");
}

#[test]
fn a_holder_that_nobody_reads_reports() {
    for (scenario, status) in [("unread", 20), ("unread_static", 20), ("unread_at_exit", 7)] {
        assert_eq!(
            each(&workers(scenario).exits(status).incident()["spans"], "name"),
            ["work", "batch"]
        );
    }
}

#[test]
fn detached_work_reports_once_with_the_spawners_spans() {
    for scenario in ["detached current", "detached multi"] {
        let incidents = workers(scenario).exits(1).incidents();
        assert_eq!(
            each(&json!(incidents), "kind"),
            ["error", "error", "panic", "panic", "cleanup"]
        );
        for incident in &incidents {
            assert_eq!(incident["fatal"], false);
            assert_eq!(each(&incident["spans"], "name").last(), Some(&"batch"));
        }
    }
}

#[test]
fn a_panic_that_rayon_carries_over_is_reported_once_and_then_referred_to() {
    let run = workers("unheld_panic").exits(101);
    let incidents = run.incidents();
    let id = incidents[0]["id"].as_str().unwrap();
    let reference = format!("Follows: {id}");
    assert_eq!(each(&json!(incidents), "message"), ["boom", "importing: boom"]);
    assert_eq!(incidents[1]["follows"], id);
    assert!(run.stderr.contains(&reference), "{}", run.stderr);
    assert_eq!(each(&incidents[1]["related"], "kind"), ["cleanup"]);
    assert_eq!(run.stderr.matches("boom").count(), 1, "{}", run.stderr);
}

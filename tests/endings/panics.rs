//! `fatal` means that it ended the process, and an incident that continues another names it.

use crate::{assert_once, program};

#[test]
fn a_panic_is_not_taken_for_an_earlier_one_that_said_the_same() {
    let run = program("hook_replaced").run().exits(101);
    assert_eq!((&run.incident()["fatal"], &run.incident()["follows"]), (&true.into(), &().into()));
    assert_once(&run.stderr, "boom");

    let run = program("hook_replaced reported").run().exits(101);
    assert_eq!((run.incidents().len(), &run.incidents()[1]["follows"]), (2, &().into()));
    assert_eq!(run.stderr.matches("boom").count(), 2, "{}", run.stderr);
}

#[test]
fn a_panic_that_the_main_thread_catches_is_reported_at_once_and_is_not_fatal() {
    for top in ["run", "plain"] {
        let run = program(&format!("caught {top}")).run().exits(0);
        assert_eq!((&run.incident()["fatal"], &*run.stdout), (&false.into(), "1\n"));
        assert_eq!(
            program(&format!("caught_in_a_task {top}")).run().exits(0).incident()["fatal"],
            false
        );
    }
}

#[test]
fn one_that_nothing_catches_is_fatal() {
    for top in ["run", "plain"] {
        assert_eq!(program(&format!("uncaught {top}")).run().exits(101).incident()["fatal"], true);
    }
}

#[test]
fn the_end_of_the_program_follows_the_panic_behind_it() {
    for (scenario, status) in [
        ("resumed", 101),
        ("in_block_on", 101),
        ("resumed plain", 101),
        ("awaited", 1),
        ("awaited unwrap", 101),
        ("joined", 101),
    ] {
        let run = program(scenario).run().exits(status);
        let [first, last] = &run.incidents()[..] else { panic!("{scenario}: {run:?}") };
        assert_eq!((&first["fatal"], &last["fatal"]), (&false.into(), &true.into()), "{scenario}");
        assert_eq!(last["follows"], first["id"], "{scenario}");
        assert_once(&run.stderr, "boom");
    }
}

#[test]
fn a_failed_join_names_no_panic_where_two_would_fit() {
    let incidents = program("joined_in_doubt").run().exits(101).incidents();
    assert_eq!((incidents.len(), &incidents[2]["follows"]), (3, &().into()));
}

#[test]
#[cfg(target_env = "gnu")]
fn a_panic_in_a_thread_locals_destructor_is_one_fatal_incident() {
    let incident = program("in_thread_local").run().dies_by(libc::SIGABRT).incident();
    assert_eq!((&incident["kind"], &incident["fatal"]), (&"panic".into(), &true.into()));
}

#[test]
fn run_async_reports_before_the_runtime_is_dropped() {
    for (scenario, status) in [("blocking_task", 1), ("blocking_task panics", 101)] {
        let incident = program(scenario).run().exits(status).incident();
        assert_eq!((&incident["message"], &incident["fatal"]), (&"the last".into(), &true.into()));
    }
}

#[test]
fn stderr_leaves_out_only_what_it_has_shown() {
    for way in ["task", "thread", "task only_fatal"] {
        let stderr = program(&format!("quotes_a_join {way}")).run().stderr;
        assert_once(&stderr, "the upload failed");
        assert_once(&stderr, "boom");
    }
    assert_once(&program("awaits_a_burst").run().exits(1).stderr, "row 19 is bad");
}

#[test]
fn an_unwrapped_catch_follows_no_other_threads_panic() {
    let incidents = program("caught_and_unwrapped").run().exits(101).incidents();
    assert_eq!(incidents[1]["follows"], incidents[0]["id"]);
    let incidents = program("caught_and_unwrapped after_another").run().exits(101).incidents();
    assert_eq!((incidents.len(), &incidents[2]["follows"]), (3, &().into()));
}

#[test]
fn a_workers_panic_during_a_fatal_one_does_not_end_the_program_again() {
    for top in ["run", "plain"] {
        let incidents = program(&format!("main_then_worker {top}")).run().exits(101).incidents();
        let fatal: Vec<_> = incidents.iter().map(|incident| &incident["fatal"]).collect();
        assert_eq!(fatal, [true, false], "{top}");
    }
}

#[test]
fn detached_work_that_panics_at_once_is_reported_once_each() {
    assert_eq!(program("detached_at_once").run().exits(0).stdout, "8000\n");
}

#[test]
fn a_panic_that_was_caught_leaves_the_status_alone() {
    assert_eq!(program("caught_then_exits").run().exits(0).incident()["message"], "boom");
}

#[test]
fn a_task_that_outlives_the_end_adds_no_failure() {
    for (way, status) in [("scoped", 1), ("held", 1), ("caught", 0), ("caught held", 0)] {
        let run = program(&format!("cancelled_after_the_end {way}")).run().exits(status);
        assert!(run.incident()["message"].as_str().unwrap().ends_with("boom"), "{way}");
    }
}

#[test]
fn reporting_gives_tracing_no_subscriber() {
    assert_eq!(program("reports_without_a_subscriber").run().exits(0).stdout, "false\n");
}

#[test]
fn a_holders_panic_that_is_still_unwinding_fails_the_program() {
    assert_eq!(program("unwinds_slowly").run().exits(101).incident()["message"], "boom");
}

#[test]
fn debug_keeps_what_stderr_has_shown() {
    assert_once(&program("formats_a_resumed_panic").run().exits(0).stdout, "boom");
}

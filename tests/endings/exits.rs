//! Exits and termination signals.

use std::{io, thread, time::Duration};

use lastword_tests::{Outcome, Program, json_lines};

use crate::{assert_once, messages, program};

/// Runs `program` with stderr as a pipe, which is first read after `pause`.
fn through_a_pipe(program: Program, pause: Duration) -> (Outcome, String) {
    let (reader, writer) = io::pipe().unwrap();
    let reading = thread::spawn(move || {
        thread::sleep(pause);
        io::read_to_string(reader).unwrap()
    });
    (program.with(|command| _ = command.stderr(writer)).run(), reading.join().unwrap())
}

#[test]
fn a_termination_signal_delivers_what_waits_and_then_kills() {
    for signal in [libc::SIGTERM, libc::SIGINT, libc::SIGHUP] {
        for place in ["held", "scoped", "queued", "twice held"] {
            let run = program(&format!("terminated {signal} {place}")).run().dies_by(signal);
            assert!(
                run.incident()["message"]
                    .as_str()
                    .unwrap()
                    .ends_with(place.trim_start_matches("twice "))
            );
        }
    }
}

#[test]
fn a_stalled_sink_does_not_keep_a_terminated_process_alive() {
    let run = program("terminated 15 queued stalls").run().dies_by(libc::SIGTERM);
    assert_once(&run.stderr, "queued");
}

#[test]
fn the_programs_own_handler_works_as_without_us() {
    for order in ["before", "after"] {
        let run = program(&format!("terminated_with_a_handler {order}")).run().exits(0);
        assert_eq!((&*run.stdout, &*run.stderr), ("held\n", ""));
    }
}

#[test]
fn signals_are_taken_only_while_something_waits() {
    program("gives_signals_back").run().exits(0);
}

#[test]
fn no_report_that_has_returned_is_lost() {
    for ending in ["run", "plain", "from_a_thread"].repeat(5) {
        let run = program(&format!("exits_while_reporting background {ending}")).run().exits(0);
        crate::soak::assert_accounted_for(&run);
    }
}

#[test]
fn the_exit_waits_for_a_slow_display() {
    assert_eq!(messages(&program("exits_while_reporting slow").run().exits(0)), ["slow"]);
}

#[test]
fn the_last_long_line_is_whole() {
    for _ in 0..10 {
        let program = program("exits_while_reporting long").env("LASTWORD_SINK", "json");
        let (run, stderr) = through_a_pipe(program, Duration::ZERO);
        assert!(
            stderr.ends_with('\n')
                && json_lines(&stderr).len() >= run.exits(0).stdout.lines().count()
        );
    }
}

#[test]
fn a_producer_that_fails_as_it_hangs_up_is_heard() {
    assert_eq!(messages(&program("producer_fails").run().exits(0)), ["the input ended early"]);
    let status = i32::from(!lastword_tests::target::is("musl"));
    assert_eq!(
        messages(&program("producer_fails held").run().exits(status)),
        ["the input ended early"]
    );
}

#[test]
fn the_last_report_waits_for_stderrs_reader() {
    thread::scope(|scope| {
        for (scenario, seconds) in [
            ("full_pipe", 4),
            ("full_pipe", 12),
            ("full_pipe filtered", 12),
            ("full_pipe guard", 13),
        ] {
            scope.spawn(move || {
                let program = program(scenario).env("LASTWORD_SINK", "stderr");
                let (run, stderr) = through_a_pipe(program, Duration::from_secs(seconds));
                run.exits(1);
                assert_once(stderr.trim(), "the last");
                assert!(
                    scenario.ends_with("guard") || !stderr.contains("lastword:"),
                    "{}",
                    stderr.trim()
                );
            });
        }
    });
}

#[test]
#[cfg(target_env = "gnu")]
fn a_plain_main_gets_the_status_that_run_would_give() {
    for (ending, status) in [("guard", 1), ("code", 78), ("benign", 0), ("own_exit", 1)] {
        for sinks in ["stderr", "json:incidents.jsonl"] {
            program(&format!("ends_with {ending} plain"))
                .env("LASTWORD_SINK", sinks)
                .run()
                .exits(status);
        }
    }
}

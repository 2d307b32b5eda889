//! A full disk is reported once, whichever side of the buffer the guard is on.

use crate::{assert_once, program};

#[track_caller]
fn assert_one_full_disk(scenario: &str) {
    let run = program(scenario).run().exits(1);
    assert!(run.incident()["related"].is_null(), "{scenario}: {}", run.stderr);
    assert_once(&run.stderr, "No space left");
}

#[test]
fn a_buffer_around_the_guard_cannot_throw_the_failure_away() {
    assert_one_full_disk("buffer_around_guard");
    assert_one_full_disk("buffer_around_guard flushes");
}

#[test]
fn a_propagated_write_is_not_reported_again_by_the_guard() {
    for writer in ["buffered", "scoped", "nested", "bare"] {
        assert_one_full_disk(&format!("propagated_write {writer}"));
    }
}

#[test]
fn a_write_that_succeeds_clears_the_failure() {
    assert_eq!(program("write_recovers").run().exits(0).stderr, "");
}

#[test]
fn a_gzip_stream_without_room_for_its_trailer_fails() {
    assert_eq!(program("gzip").run().exits(1).incident()["kind"], "cleanup");
}

#[test]
fn a_write_that_timed_out_is_a_failure() {
    assert_eq!(program("write_times_out").run().exits(1).incident()["kind"], "cleanup");
}

#[test]
fn a_write_that_goes_nowhere_clears_nothing() {
    assert_one_full_disk("writer_around_guard");
    assert_one_full_disk("writer_around_guard empty");
}

//! However the process ends, its incidents are delivered first.

use lastword_tests::{Program, build};

use crate::{
    PROTOCOLS, Protocol,
    mock::{Mock, Reply},
};

#[test]
fn each_ending_flushes() {
    let endings = [
        ("panic", 101, "index 9 is out of range"),
        ("exit", 3, "just before exit"),
        ("plain_main", 1, "reading the config"),
        ("after_flush", 0, "in an exit handler"),
    ];
    for (protocol, (scenario, code, message)) in
        PROTOCOLS.into_iter().flat_map(|each| endings.map(|end| (each, end)))
    {
        let mock = Mock::accepting();
        let stderr = protocol.program(scenario, &mock).run().exits(code).stderr;
        let messages = mock.messages();
        assert!(
            matches!(&*messages, [only] if only.contains(message)),
            "{scenario}: {messages:?} {stderr}"
        );
        assert!(stderr.is_empty() || scenario == "plain_main", "{scenario}: {stderr}");
    }
}

#[test]
fn what_std_printed_for_a_plain_main_is_not_printed_again() {
    let stderr = Protocol::Otlp.program("plain_main", &Mock::refusing()).run().exits(1).stderr;
    assert_eq!(stderr.matches("reading the config").count(), 1, "{stderr}");
    assert!(stderr.contains("could not be delivered"), "{stderr}");
}

#[test]
fn a_crash_is_delivered_and_is_on_stderr_once_even_if_the_receiver_fails() {
    for protocol in PROTOCOLS {
        for (mock, delivered) in [(Mock::accepting(), 1), (Mock::new([Reply::Stall]), 0)] {
            let stderr = protocol.program("crash", &mock).run().dies_by(libc::SIGSEGV).stderr;
            assert_eq!(stderr.matches("Signal: SIGSEGV").count(), 1, "{stderr}");
            assert_eq!(mock.messages().len(), delivered);
        }
    }
}

#[test]
fn a_panic_that_aborts_is_delivered_or_printed() {
    let program = build("-p lastword-tests --features remote --bin remote --profile abort");
    let run = |mock| {
        Protocol::Otlp.configure(Program::new(&program, "panic"), mock).run().dies_by(libc::SIGABRT)
    };
    let (accepting, stalled) = (Mock::accepting(), Mock::new([Reply::Stall]));
    assert_eq!(run(&accepting).stderr, "");
    assert_eq!(accepting.request().records()[0].severity_number, 21);
    assert_eq!(run(&stalled).stderr.matches("index 9 is out of range").count(), 1);
}

#[test]
fn a_panic_that_the_program_survives_does_not_flush() {
    let outcome =
        Protocol::Otlp.program("survived_panic", &Mock::new([Reply::Stall])).run().exits(0);
    assert_eq!(outcome.stdout, "bytes on stderr after the panic: 0\n");
    assert_eq!(outcome.stderr.matches("index 9 is out of range").count(), 1);
}

#[test]
fn installing_starts_no_thread() {
    for protocol in PROTOCOLS {
        assert_eq!(protocol.program("threads", &Mock::accepting()).run().exits(0).stdout, "1\n");
    }
}

#[test]
fn a_forked_child_delivers_its_own_incidents_and_not_its_parents() {
    for protocol in PROTOCOLS {
        let mock = Mock::accepting();
        assert_eq!(protocol.program("fork", &mock).run().exits(0).stderr, "");
        let mut messages = mock.messages();
        messages.sort();
        assert_eq!(messages, ["child", "parent after", "parent before", "parent queued"]);
    }
}

#[test]
fn a_request_does_not_start_a_thread() {
    for protocol in PROTOCOLS {
        let mock = Mock::accepting();
        let outcome = protocol.program("threads_started", &mock).run().exits(0);
        assert_eq!(mock.messages().len(), 20);
        assert!(outcome.stdout.trim().parse::<u32>().unwrap() < 8, "{}", outcome.stdout);
    }
}

#[test]
fn a_connections_descriptor_that_is_no_longer_ours_is_left_alone() {
    for protocol in PROTOCOLS {
        let mock = Mock::accepting();
        assert_eq!(protocol.program("closes_descriptors", &mock).run().exits(0).stdout, "0\n");
        assert_eq!(mock.messages(), ["before", "after"]);
    }
}

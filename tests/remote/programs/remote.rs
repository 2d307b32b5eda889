//! Fails in each way that the tests of the OTLP, Sentry and journald sinks need.

use std::{env, fs, process::ExitCode, thread, time::Duration};

use lastword::{
    prelude::*,
    sinks::{Journald, Kind, Otlp, Sentry},
};
use tracing::info_span;

fn main() -> Result<ExitCode> {
    if argument(1) == "plain_main" {
        lastword::install()?;
        error()?;
    }
    Ok(lastword::run(|| {
        if argument(1) == "after_flush" {
            // SAFETY: `atexit` only stores the pointer. Registered first, it runs after lastword's.
            unsafe { libc::atexit(report_late) };
        }
        let builder = lastword::builder();
        match (env::var_os("JOURNAL"), env::var("IN_CODE").as_deref()) {
            (Some(socket), _) => builder.sink(Journald::at(socket)?),
            (_, Ok("Otlp")) => builder.sink(Otlp::from_env()?),
            (_, Ok("Sentry")) => builder.sink(Sentry::from_env()?.at_least(Kind::Error)),
            (_, Ok("wrapped")) => builder
                .sink(Sentry::from_env()?.throttle(1, Duration::from_secs(60)))
                .sink(Sentry::from_env()?.background())
                .sink(lastword::sinks::Json::stderr()),
            _ => builder,
        }
        .install()?;
        lastword_tests::scenarios!(
            error,
            tree,
            panic,
            crash,
            exit,
            after_flush,
            survived_panic,
            threads,
            threads_started,
            fork,
            closes_descriptors,
            four_alike,
            many,
            route,
            until_printed
        )
    }))
}

fn argument(n: usize) -> String {
    env::args().nth(n).unwrap_or_default()
}

fn error() -> Result<()> {
    info_span!("request", id = 7, ratio = 0.5, cached = true, password = "hunter2").in_scope(load)
}

fn load() -> Result<()> {
    let _span = info_span!("load", id = 2, path = "app.toml").entered();
    let text = fs::read("app.toml").wrap_err("reading the config");
    text.suggestion("run `app init`").code("config.missing").map(drop)
}

fn tree() -> Result<()> {
    let shard = |shard: u8| {
        let _span = info_span!("sync", shard).entered();
        let failed: Result<()> = Err(eyre!("disk {shard} is full"));
        failed.wrap_err(format!("syncing shard {shard}")).unwrap_err()
    };
    Err(eyre!("2 shards failed").error(shard(1)).error(shard(2)))
}

fn panic() -> Result<()> {
    let _span = info_span!("lookup", index = 9).entered();
    panic!("index 9 is out of range")
}

fn crash() -> Result<()> {
    let _span = info_span!("decode", frame = 12).entered();
    // SAFETY: none. The write is meant to fault.
    unsafe { std::ptr::without_provenance_mut::<u8>(16).write_volatile(1) };
    Ok(())
}

fn exit() -> Result<()> {
    lastword::report(eyre!("just before exit"));
    std::process::exit(3)
}

fn after_flush() -> Result<()> {
    Ok(())
}

extern "C" fn report_late() {
    lastword::report(eyre!("in an exit handler"));
}

fn printed() -> Result<u64> {
    Ok(fs::metadata("stderr")?.len())
}

fn survived_panic() -> Result<()> {
    assert!(thread::spawn(panic).join().is_err());
    println!("bytes on stderr after the panic: {}", printed()?);
    Ok(())
}

fn until_printed() -> Result<()> {
    lastword::report(eyre!("held for a while"));
    while printed()? == 0 {
        thread::sleep(Duration::from_millis(100));
    }
    Ok(())
}

/// Prints where a sink would send, which takes no connection.
fn route() -> Result<()> {
    println!("{:?}", Otlp::from_env()?);
    Ok(())
}

fn threads() -> Result<()> {
    println!("{}", fs::read_dir("/proc/self/task")?.count());
    Ok(())
}

/// Prints the id of a new thread, which counts all before it, once 20 reports have had time to go.
fn threads_started() -> Result<()> {
    for n in 0..20 {
        lastword::report(eyre!("failure number {n}"));
        thread::sleep(Duration::from_millis(30));
    }
    let id = format!("{:?}", thread::spawn(|| ()).thread().id());
    println!("{}", id.trim_matches(|c: char| !c.is_ascii_digit()));
    Ok(())
}

fn fork() -> Result<()> {
    lastword::report(eyre!("parent before"));
    // Long enough for a connection to be left open, and for the next incident to stay queued.
    thread::sleep(Duration::from_millis(10));
    lastword::report(eyre!("parent queued"));
    // SAFETY: the child only reports and returns, which lastword promises to survive.
    let child = unsafe { libc::fork() };
    if child == 0 {
        lastword::report(eyre!("child"));
    } else {
        let mut status = -1;
        // SAFETY: the pointer is to a live integer.
        unsafe { libc::waitpid(child, &mut status, 0) };
        ensure!(status == 0, "the child's status is {status}");
        lastword::report(eyre!("parent after"));
    }
    Ok(())
}

/// Reports as many errors as the second argument says, and prints the peak of resident memory.
fn many() -> Result<()> {
    let _span = info_span!("request", id = 7).entered();
    for n in 0..argument(2).parse::<u32>()? {
        lastword::report(eyre!("failure number {n}"));
    }
    let status = fs::read_to_string("/proc/self/status")?;
    println!("{}", status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap_or_default());
    Ok(())
}

/// Prints what a socket of its own gets, which has the number of the sink's connection.
fn closes_descriptors() -> Result<()> {
    use std::{io::Read, os::unix::net::UnixStream};
    lastword::report(eyre!("before"));
    assert!(lastword::flush());
    for descriptor in 3..64 {
        // SAFETY: nothing of this program's has one open.
        unsafe { libc::close(descriptor) };
    }
    let (own, mut other) = UnixStream::pair()?;
    lastword::report(eyre!("after"));
    assert!(lastword::flush());
    own.shutdown(std::net::Shutdown::Write)?;
    println!("{}", other.read_to_end(&mut Vec::new())?);
    Ok(())
}

fn four_alike() -> Result<()> {
    for _ in 0..4 {
        lastword::report(eyre!("again"));
    }
    assert!(lastword::flush());
    Ok(())
}

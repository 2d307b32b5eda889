//! Programs whose redaction depends on how they were set up.

use std::{
    alloc::{GlobalAlloc, Layout, System},
    env,
    process::{self, ExitCode},
    sync::atomic::{AtomicBool, Ordering::SeqCst},
    thread,
    time::Duration,
};

use lastword::prelude::*;
use tokio::task::JoinError;
use tracing::info_span;

fn main() -> ExitCode {
    lastword::run(|| {
        lastword_tests::scenarios!(
            environment,
            told,
            off,
            source,
            weak_panic,
            panic_in_a_pool,
            weak_panic_logged,
            weak_panic_resumed,
            crash
        )
    })
}

fn environment() -> Result<()> {
    lastword::install()?;
    let [key, password, region] =
        ["API_KEY", "DB_PASSWORD", "BUILD"].map(|it| env::var(it).unwrap());
    let url = env::var("DATABASE_URL")?;
    bail!("{key} {password} {region} {}", &url[13..29])
}

fn told() -> Result<()> {
    lastword::install()?;
    let fruit = String::from("ripe/mango");
    let _span = info_span!("early", fruit).entered();
    lastword::report(eyre!("before: {fruit}"));
    for n in 0..5000 {
        lastword::redact(format!("value{n}"));
    }
    lastword::redact(&fruit);
    lastword::redact("");
    tracing::warn!("logged {fruit}");
    let report = eyre!("after: {fruit}, ripe%2Fmango, un{fruit}, value4999, value5000");
    println!("{report}");
    Err(report)
}

fn off() -> Result<()> {
    lastword::builder().redaction(false).install()?;
    lastword::redact("tulips");
    let _span = info_span!("login", password = "tulips").entered();
    bail!("password=tulips {}", env::var("API_KEY")?)
}

fn source() -> Result<()> {
    lastword::install()?;
    const API_KEY: &str = "tulips";
    let (password, report) = (API_KEY.len(), eyre!("refused"));
    let secret = password + 1;
    Err(report.note(secret))
}

/// A panic with a weak password, the failure that follows it, and one that does not.
fn weak_panic() -> Result<()> {
    lastword::install()?;
    let word = String::from("database");
    let joined = failed_login(word.clone())?;
    lastword::report(eyre!("the {word} is down"));
    let joined = Report::new(joined);
    println!("{joined:?}");
    Err(joined)
}

fn failed_login(password: String) -> Result<JoinError> {
    let log_in = async move { info_span!("login", password).in_scope(|| panic!("bad {password}")) };
    let runtime = tokio::runtime::Runtime::new()?;
    let joined: Result<(), _> = runtime.block_on(runtime.spawn(log_in));
    Ok(joined.unwrap_err())
}

/// The same, where the failed join is logged after its report, and through `redacting`.
fn weak_panic_logged() -> Result<()> {
    lastword::install()?;
    let word = String::from("database");
    let joined = failed_login(word.clone())?;
    lastword::report(eyre!("{joined}"));
    let _span = info_span!("request").entered();
    tracing::error!("{joined}");
    tracing::error!(cause = ?joined, "no login");
    tracing::error!("nothing panicked, but the {word} is down");
    let own = tracing_subscriber::fmt().json().with_writer(lastword::redacting(std::io::stdout));
    tracing::subscriber::with_default(own.finish(), || tracing::error!("{joined}"));
    bail!("giving up")
}

/// The same, where the payload is carried to another thread.
fn weak_panic_resumed() -> Result<()> {
    lastword::install()?;
    let password = String::from("database");
    let log_in = move || info_span!("login", password).in_scope(|| panic!("bad {password}"));
    std::panic::resume_unwind(thread::spawn(log_in).join().unwrap_err())
}

/// Once it is locked it never allocates again, so a crash gets only the short record.
struct Lockable(AtomicBool);

#[global_allocator]
static ALLOCATOR: Lockable = Lockable(AtomicBool::new(false));

// SAFETY: it is the system's allocator.
unsafe impl GlobalAlloc for Lockable {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        while self.0.load(SeqCst) {
            thread::sleep(Duration::from_secs(1));
        }
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(block, layout) }
    }
}

fn crash() -> Result<()> {
    lastword::install()?;
    lastword::redact("mango");
    let _span = info_span!(
        "job",
        shaped = env::var("SHAPED")?,
        bare = env::var("API_KEY")?,
        told = "a mango",
        url = "postgres://postgres:postgres@db",
        hint = "postgres is down",
        token = "function",
    )
    .entered();
    ALLOCATOR.0.store(true, SeqCst);
    process::abort()
}

/// A pool's thread is in none of its caller's spans.
fn panic_in_a_pool() -> Result<()> {
    lastword::install()?;
    let password = env::args().nth(2).unwrap();
    let _login = info_span!("login", password).entered();
    thread::spawn(move || panic!("denied {password}")).join().unwrap()
}

//! Panics that are caught, carried elsewhere, or fatal.

use std::panic::{catch_unwind, resume_unwind, set_hook};

use super::*;

fn boom() -> Result<()> {
    panic!("boom")
}

fn runtime() -> io::Result<tokio::runtime::Runtime> {
    tokio::runtime::Builder::new_current_thread().build()
}

pub fn hook_replaced() -> Result<()> {
    lastword::install()?;
    assert!(if option("reported") {
        catch_unwind(boom).is_err()
    } else {
        lastword::scope(boom).is_err()
    });
    set_hook(Box::new(|_| ()));
    boom()
}

pub fn caught() -> Result<()> {
    lastword::install()?;
    assert!(catch_unwind(boom).is_err());
    say(std::fs::read_to_string("incidents.jsonl")?.lines().count());
    Ok(())
}

pub fn caught_in_a_task() -> Result<()> {
    lastword::install()?;
    let runtime = runtime()?;
    assert!(runtime.block_on(runtime.spawn(async { boom() })).is_err());
    Ok(())
}

pub fn uncaught() -> Result<()> {
    lastword::install()?;
    boom()
}

/// This runtime catches the panic and resumes it.
pub fn in_block_on() -> Result<()> {
    lastword::install()?;
    runtime()?.block_on(async { boom() })
}

pub fn resumed() -> Result<()> {
    lastword::install()?;
    resume_unwind(thread::spawn(boom).join().unwrap_err())
}

pub fn awaited() -> Result<()> {
    lastword::install()?;
    let runtime = runtime()?;
    let joined = runtime.block_on(runtime.spawn(async { boom() }));
    if option("unwrap") { joined.unwrap() } else { joined.wrap_err("waiting")? }
}

pub fn joined() -> Result<()> {
    lastword::install()?;
    thread::spawn(boom).join().unwrap()
}

pub fn joined_in_doubt() -> Result<()> {
    lastword::install()?;
    let first = thread::spawn(boom).join();
    let _second = thread::spawn(|| panic!("another")).join();
    first.unwrap()
}

pub fn in_thread_local() -> Result<()> {
    struct Bomb;
    impl Drop for Bomb {
        fn drop(&mut self) {
            boom().unwrap();
        }
    }
    thread_local!(static BOMB: Bomb = const { Bomb });
    lastword::install()?;
    thread::spawn(|| BOMB.with(|_| ())).join().unwrap();
    Ok(())
}

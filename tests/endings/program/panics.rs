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

pub fn quotes_a_join() -> Result<()> {
    let stderr = lastword::sinks::Stderr::new().filter(|it| it.fatal || !option("only_fatal"));
    lastword::builder().sink(stderr).install()?;
    if option("thread") {
        return thread::spawn(boom).join().expect("the upload failed");
    }
    let runtime = runtime()?;
    let error = runtime.block_on(runtime.spawn(async { boom() })).unwrap_err();
    bail!("the upload failed: {error}")
}

/// Stderr only counts the last of these panics.
pub fn awaits_a_burst() -> Result<()> {
    lastword::install()?;
    let runtime = runtime()?;
    let task = |n| runtime.block_on(runtime.spawn(async move { panic!("row {n} is bad") }));
    Ok((0..20).map(task).reduce(|_, later| later).unwrap()?)
}

pub fn caught_and_unwrapped() -> Result<()> {
    lastword::install()?;
    if option("after_another") {
        assert!(thread::spawn(|| panic!("another")).join().is_err());
    }
    catch_unwind(boom).unwrap()
}

/// A worker says the same while the main thread unwinds.
pub fn main_then_worker() -> Result<()> {
    struct Joins;
    impl Drop for Joins {
        fn drop(&mut self) {
            assert!(thread::spawn(boom).join().is_err());
        }
    }
    lastword::install()?;
    let _joins = Joins;
    boom()
}

pub fn detached_at_once() -> Result<()> {
    use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
    static COUNT: AtomicU32 = AtomicU32::new(0);
    let counts = does(|_| {
        COUNT.fetch_add(1, SeqCst);
        Ok(())
    });
    lastword::builder().sink(counts).install()?;
    let job = |name| lastword::detach(|| -> Result<()> { panic!("job {name:?}") })();
    thread::scope(|threads| {
        for worker in 0..4 {
            threads.spawn(move || (0..2000).filter_map(|n| job((worker, n))).count());
        }
    });
    say(COUNT.load(SeqCst));
    Ok(())
}

pub fn caught_then_exits() -> Result<()> {
    lastword::install()?;
    lastword::scope(|| {
        assert!(catch_unwind(boom).is_err());
        std::process::exit(0)
    })
}

/// The runtime drops a task whose failure `run_async` has reported.
pub fn cancelled_after_the_end() -> ExitCode {
    let task = async {
        if option("caught") {
            assert!(catch_unwind(boom).is_err());
        } else {
            drop(lastword::Guard::with((), |()| bail!("boom")));
        }
        std::future::pending::<Result<()>>().await
    };
    runtime().unwrap().block_on(lastword::run_async(async {
        lastword::install()?;
        if option("held") {
            tokio::spawn(lastword::Holder::new().run_async(task));
        } else {
            tokio::spawn(lastword::scope_async(task));
        }
        tokio::task::yield_now().await;
        Ok(())
    }))
}

/// tracing hands events to the `log` crate only until it has had any subscriber.
pub fn reports_without_a_subscriber() -> Result<()> {
    lastword::builder().subscriber(false).sink(does(|_| Ok(()))).install()?;
    assert!(catch_unwind(boom).is_err() && lastword::flush());
    say(tracing::dispatcher::has_been_set());
    Ok(())
}

pub fn unwinds_slowly() -> Result<()> {
    struct Slow(std::sync::mpsc::Sender<()>);
    impl Drop for Slow {
        fn drop(&mut self) {
            self.0.send(()).unwrap();
            sleep(60_000);
        }
    }
    lastword::install()?;
    let (holder, (sender, receiver)) = (lastword::Holder::new(), std::sync::mpsc::channel());
    let work = move || {
        let _slow = Slow(sender);
        boom()
    };
    thread::spawn(move || holder.run(work));
    Ok(receiver.recv()?)
}

pub fn formats_a_resumed_panic() -> Result<()> {
    lastword::install()?;
    let resume = || -> Result<()> { resume_unwind(thread::spawn(boom).join().unwrap_err()) };
    say(format!("{:?}", lastword::scope(resume).unwrap_err()));
    Ok(())
}

//! For test programs, which name this file by its path.

use std::process::{ExitCode, Termination};

use lastword::Result;

/// What `main` returns, so that one program can have a plain `main` or use `run`.
pub enum End {
    Plain(Result<()>),
    Status(ExitCode),
}

impl Termination for End {
    fn report(self) -> ExitCode {
        match self {
            Self::Plain(result) => result.report(),
            Self::Status(status) => status,
        }
    }
}

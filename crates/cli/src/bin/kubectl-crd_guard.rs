//! kubectl runs a program of this name for `kubectl crd-guard`. It hands over to the crd-guard beside it.

use std::env;
use std::io;
use std::process::{Command, ExitCode};

fn main() -> ExitCode {
    hand_over().unwrap_or_else(|error| {
        eprintln!("error: cannot run the crd-guard that belongs beside kubectl-crd_guard: {error}");
        ExitCode::from(2)
    })
}

fn hand_over() -> io::Result<ExitCode> {
    let program = env::current_exe()?.canonicalize()?.with_file_name(format!("crd-guard{}", env::consts::EXE_SUFFIX));
    let mut command = Command::new(program);
    command.args(env::args_os().skip(1));
    #[cfg(unix)]
    {
        use std::os::unix::process::CommandExt;
        Err(command.arg0("kubectl-crd_guard").exec())
    }
    #[cfg(not(unix))]
    {
        let code = command.status()?.code().and_then(|code| u8::try_from(code).ok());
        Ok(ExitCode::from(code.unwrap_or(2)))
    }
}

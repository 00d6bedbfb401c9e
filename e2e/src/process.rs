//! Child processes that cannot outlive the tests.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{Seek, Write};
use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

/// Long, because only a failing test waits this out.
const PATIENCE: Duration = Duration::from_secs(180);

/// Polls `ready` until it is true. An error ends the wait at once.
pub fn wait_until(what: &str, ready: impl FnMut() -> Result<bool>) -> Result<()> {
    wait_for(PATIENCE, what, ready)
}

pub(crate) fn wait_for(patience: Duration, what: &str, mut ready: impl FnMut() -> Result<bool>) -> Result<()> {
    let started = Instant::now();
    while !ready()? {
        ensure!(started.elapsed() < patience, "timed out waiting until {what}");
        thread::sleep(Duration::from_millis(50));
    }
    Ok(())
}

pub fn free_port() -> Result<u16> {
    Ok(TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?.port())
}

/// What a command that ran to its end left behind.
#[derive(Debug)]
pub struct Output {
    /// None if a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    pub fn success(&self) -> bool {
        self.code == Some(0)
    }

    /// Fails unless the command succeeded.
    pub fn ok(self) -> Result<Self> {
        ensure!(self.success(), "the command failed with {:?}:\n{}{}", self.code, self.stdout, self.stderr);
        Ok(self)
    }
}

/// Runs a command with `input` as its stdin.
pub fn run(command: &mut Command, input: &str) -> Result<Output> {
    let mut stdin = tempfile::tempfile()?;
    stdin.write_all(input.as_bytes())?;
    stdin.rewind()?;
    let output = command.stdin(stdin).output().with_context(|| format!("cannot run {:?}", command.get_program()))?;
    Ok(Output {
        code: output.status.code(),
        stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
        stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
    })
}

/// Runs a shell command if this process ends first. That covers statics, which are never dropped, and aborts.
pub(crate) struct Watchdog(Child);

impl Watchdog {
    pub fn arm(script: &str, argument: impl AsRef<OsStr>) -> Result<Self> {
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!("read -r _; {script}"), "sh"]).arg(argument);
        Ok(Self(shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?))
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        stop(&mut self.0);
    }
}

fn stop(child: &mut Child) {
    // Both fail only if the child is already gone.
    let _ = child.kill();
    let _ = child.wait();
}

/// A background process, stopped on drop.
pub struct Server {
    child: Child,
    _watchdog: Watchdog,
}

impl Server {
    /// Starts `command` with its output in `log`, and waits until it is `ready`.
    pub fn start(command: &mut Command, log: &Path, ready: impl FnMut() -> bool) -> Result<Self> {
        Self::start_within(PATIENCE, command, log, ready)
    }

    pub(crate) fn start_within(
        patience: Duration,
        command: &mut Command,
        log: &Path,
        mut ready: impl FnMut() -> bool,
    ) -> Result<Self> {
        let program = PathBuf::from(command.get_program());
        let output = File::create(log)?;
        command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output);
        let child = command.spawn().with_context(|| format!("cannot start {}", program.display()))?;
        let mut server = Self { _watchdog: Watchdog::arm(r#"kill -9 "$1""#, child.id().to_string())?, child };
        wait_for(patience, "it is ready", || match server.child.try_wait()? {
            Some(status) => bail!("{status}"),
            None => Ok(ready()),
        })
        .with_context(|| format!("{} did not start. Its log ends:\n{}", program.display(), tail(log)))?;
        Ok(server)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        stop(&mut self.child);
    }
}

fn tail(log: &Path) -> String {
    let text = fs::read_to_string(log).unwrap_or_default();
    text.lines().skip(text.lines().count().saturating_sub(15)).collect::<Vec<_>>().join("\n")
}

//! Runs a renderer, within limits on its time and its output.

use std::io::{self, Read};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use crd_guard_input::MAX_BYTES;

const LONGEST_COMPLAINT: u64 = 16 << 10;

/// A program that ran and failed, with its own words.
#[derive(Debug, thiserror::Error)]
#[error("{name} failed: {complaint}")]
pub struct Failure {
    name: String,
    pub complaint: String,
}

/// A program that is not installed.
#[derive(Debug, thiserror::Error)]
#[error("cannot find {0} on PATH; install it, or use --no-render to read files as they are")]
pub struct Missing(pub String);

/// The standard output of `command`, which messages call `name`.
pub fn output(command: &mut Command, name: &str, limit: Duration) -> Result<Vec<u8>> {
    let mut child = match command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            bail!(Missing(command.get_program().to_string_lossy().into_owned()))
        }
        child => child.with_context(|| format!("cannot run {name}"))?,
    };
    let result = collect(&mut child, name, limit);
    // Both fail only if it has ended already.
    let _ = child.kill();
    let _ = child.wait();
    result
}

fn collect(child: &mut Child, name: &str, limit: Duration) -> Result<Vec<u8>> {
    let deadline = Instant::now() + limit;
    let left = || deadline.saturating_duration_since(Instant::now());
    let too_slow = || format!("{name} did not finish in {} s; --render-timeout sets that limit", limit.as_secs());
    let (stdout, stderr) = child.stdout.take().zip(child.stderr.take()).context("the renderer has no pipes")?;
    let (stdout, stderr) = (read(stdout, MAX_BYTES as u64 + 1), read(stderr, LONGEST_COMPLAINT));

    let output = stdout.recv_timeout(left()).ok().with_context(too_slow)??;
    ensure!(output.len() <= MAX_BYTES, "{name} printed more than the limit of {} MiB", MAX_BYTES >> 20);
    let status = loop {
        if let Some(status) = child.try_wait()? {
            break status;
        }
        ensure!(!left().is_zero(), too_slow());
        thread::sleep(Duration::from_millis(2));
    };
    if status.success() {
        return Ok(output);
    }
    let complaint = stderr.recv_timeout(left()).ok().with_context(too_slow)??;
    let words = Vec::from_iter(String::from_utf8_lossy(&complaint).split_whitespace().map(str::to_owned));
    let complaint = if words.is_empty() { status.to_string() } else { words.join(" ") };
    bail!(Failure { name: name.to_owned(), complaint })
}

/// Gives the first `most` bytes, and then drains the pipe so that the program never waits on it.
fn read(mut pipe: impl Read + Send + 'static, most: u64) -> Receiver<io::Result<Vec<u8>>> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let mut bytes = Vec::new();
        let _ = sender.send(pipe.by_ref().take(most).read_to_end(&mut bytes).map(|_| bytes));
        let _ = io::copy(&mut pipe, &mut io::sink());
    });
    receiver
}

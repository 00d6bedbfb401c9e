//! Stands between the command and the API server, so that a test can act at an exact point of a run.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::process::Stdio;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use anyhow::Result;
use crd_guard_e2e::{Output, wait_until};
use serde_json::{Value, json};

use super::scene::Scene;

pub struct Request {
    pub method: String,
    /// With its query.
    pub path: String,
    content_type: String,
    body: String,
}

pub enum Action {
    Forward,
    /// Answers with this `Status` and `Retry-After` instead of the server.
    Refuse(Value, Option<u32>),
    /// Forwards, and hangs up without the answer.
    LoseAnswer,
    /// Forwards, and kills the command before it has the answer.
    Kill,
}

impl Request {
    pub fn writes(&self, name: &str) -> bool {
        self.method == "PATCH" && self.path.contains(&format!("/{name}?"))
    }

    pub fn trims(&self) -> bool {
        self.writes("status")
    }
}

pub fn kubeconfig(server: &str) -> Value {
    json!({
        "current-context": "test",
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "clusters": [{"name": "test", "cluster": {"server": server}}],
        "users": [{"name": "test", "user": {}}],
    })
}

impl Scene {
    /// Runs `migrate --apply`. Each request waits until `decide` has returned for it.
    pub fn migrate_through(&self, arguments: &[&str], decide: impl FnMut(&Request) -> Action + Send) -> Result<Output> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let address = listener.local_addr()?;
        let mut config = tempfile::NamedTempFile::new()?;
        write!(config, "{}", kubeconfig(&format!("http://{address}")))?;
        let mut command = self.command(self.cluster, &[&["--apply"], arguments].concat())?;
        command.env("KUBECONFIG", config.path()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let (child, decide, over) = (Mutex::new(command.spawn()?), Mutex::new(decide), AtomicBool::new(false));

        let converse = |stream: TcpStream| -> Result<()> {
            stream.set_nodelay(true)?;
            let mut reader = BufReader::new(&stream);
            while let Some(request) = read_request(&mut reader)? {
                let action = decide.lock().unwrap()(&request);
                let (code, body, retry_after) = match &action {
                    Action::Refuse(status, seconds) => (status["code"].to_string(), status.clone(), *seconds),
                    _ => {
                        let Request { method, path, content_type, body } = &request;
                        let answer = self.cluster.api.send(method, path, content_type, body)?;
                        (answer.status.to_string(), answer.body, None)
                    }
                };
                match action {
                    Action::LoseAnswer => break,
                    Action::Kill => return Ok(child.lock().unwrap().kill()?),
                    Action::Forward | Action::Refuse(..) => {}
                }
                let retry_after = retry_after.map(|seconds| format!("Retry-After: {seconds}\r\n")).unwrap_or_default();
                let (body, mut writer) = (body.to_string(), &stream);
                let head = format!("HTTP/1.1 {code} \r\n{retry_after}Content-Length: {}", body.len());
                writer.write_all(format!("{head}\r\n\r\n{body}").as_bytes())?;
            }
            Ok(())
        };
        thread::scope(|scope| {
            scope.spawn(|| {
                for stream in listener.incoming().flatten().take_while(|_| !over.load(Ordering::SeqCst)) {
                    scope.spawn(|| converse(stream));
                }
            });
            let ended = wait_until("the command ends", || Ok(child.lock().unwrap().try_wait()?.is_some()));
            let _ = child.lock().unwrap().kill();
            over.store(true, Ordering::SeqCst);
            // Wakes the accepting thread.
            TcpStream::connect(address)?;
            ended
        })?;

        let output = child.into_inner().unwrap().wait_with_output()?;
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Ok(Output { code: output.status.code(), stdout, stderr })
    }
}

fn read_request(reader: &mut BufReader<&TcpStream>) -> Result<Option<Request>> {
    let head: Vec<String> = reader.lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let Some([method, path, _]) =
        head.first().and_then(|line| <[&str; 3]>::try_from(Vec::from_iter(line.split(' '))).ok())
    else {
        return Ok(None);
    };
    let header = |name: &str| head.iter().find_map(|line| line.strip_prefix(name));
    let mut body = String::new();
    reader.take(header("content-length: ").map_or(Ok(0), str::parse)?).read_to_string(&mut body)?;
    let content_type = header("content-type: ").unwrap_or("application/json").to_owned();
    Ok(Some(Request { method: method.to_owned(), path: path.to_owned(), content_type, body }))
}

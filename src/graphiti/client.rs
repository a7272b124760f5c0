//! MCP over streamable HTTP, as Graphiti speaks it.

use std::fmt;
use std::io::BufReader;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Error, Result, anyhow, bail};
use serde_json::{Value, json};
use ureq::http::Response;
use ureq::{Agent, Body, RequestBuilder};

use super::sse;
use crate::base::{http, input, text};
use crate::config::Server;
use crate::lang::{redact, refusal};

const PROTOCOL: &str = "2025-06-18";

/// A listing holds every body of a group, twice.
const MAX_REPLY_BYTES: usize = 512 << 20;

const CALL_LIMIT: Duration = Duration::from_secs(60);

const HANDSHAKE_LIMIT: Duration = Duration::from_secs(10);

/// The server answered, and the answer was no. After any other error, a call may have been carried out.
#[derive(Debug)]
pub struct Refused(String);

impl fmt::Display for Refused {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Refused {}

fn refused(message: &str) -> Error {
    Refused(text::headline(&redact::clean(text::cut(message, 4000)), 300)).into()
}

#[derive(Clone, Default)]
struct Session {
    id: Option<String>,
    protocol: Option<String>,
}

/// One session. It may be shared by threads, and is deleted on the server when dropped.
pub struct Client {
    server: Server,
    agent: Agent,
    session: Mutex<Session>,
    next_id: AtomicU64,
    deadline: Option<Instant>,
}

enum Answer {
    Result(Value),
    /// The session is unknown, or the server thinks that its handshake is unfinished.
    Stale(Error),
}

impl Client {
    /// With `within`, everything that this client does ends by then.
    pub fn connect(server: &Server, within: Option<Duration>) -> Result<Self> {
        let client = Self {
            server: server.clone(),
            agent: http::agent(&server.url, CALL_LIMIT),
            session: Mutex::default(),
            next_id: AtomicU64::new(1),
            deadline: within.map(|within| Instant::now() + within),
        };
        client.initialize().with_context(|| format!("cannot reach Graphiti at {}", server.url))?;
        Ok(client)
    }

    /// A tool's payload. All five ways in which Graphiti reports a failure come back as errors.
    pub fn call(&self, tool: &str, arguments: Value) -> Result<Value> {
        let result = self.request("tools/call", json!({"name": tool, "arguments": arguments}));
        result.and_then(payload).with_context(|| format!("Graphiti's {tool} failed"))
    }

    /// The names of a tool's arguments, which is how its version shows. `None` if it has no such tool.
    pub fn arguments_of(&self, tool: &str) -> Result<Option<Vec<String>>> {
        let listed = self.request("tools/list", json!({})).context("Graphiti's tools/list failed")?;
        let found = listed["tools"].as_array().into_iter().flatten().find(|listed| listed["name"] == tool);
        Ok(found.map(|tool| {
            tool["inputSchema"]["properties"]
                .as_object()
                .into_iter()
                .flat_map(|fields| fields.keys().cloned())
                .collect()
        }))
    }

    fn request(&self, method: &str, params: Value) -> Result<Value> {
        let mut answer = self.exchange(method, &params, CALL_LIMIT)?.0;
        if let Answer::Stale(_) = answer {
            self.initialize()?;
            answer = self.exchange(method, &params, CALL_LIMIT)?.0;
        }
        match answer {
            Answer::Result(result) => Ok(result),
            Answer::Stale(error) => Err(error),
        }
    }

    fn initialize(&self) -> Result<()> {
        self.end_session();
        let client = json!({"name": "pbg", "version": env!("CARGO_PKG_VERSION")});
        match self.exchange(
            "initialize",
            &json!({"protocolVersion": PROTOCOL, "capabilities": {}, "clientInfo": client}),
            HANDSHAKE_LIMIT,
        )? {
            (Answer::Result(result), id) => {
                *self.session() = Session { id, protocol: result["protocolVersion"].as_str().map(String::from) }
            }
            (Answer::Stale(error), _) => return Err(error),
        }
        self.post(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}), HANDSHAKE_LIMIT).map(drop)
    }

    /// Sends one request, and returns its answer with the session id that came with it.
    fn exchange(&self, method: &str, params: &Value, limit: Duration) -> Result<(Answer, Option<String>)> {
        let id = self.next_id.fetch_add(1, Ordering::Relaxed);
        let mut response =
            self.post(&json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}), limit)?;
        let session = response.headers().get("mcp-session-id").and_then(|id| id.to_str().ok()).map(String::from);
        if !response.status().is_success() {
            let (status, said) =
                (response.status().as_u16(), refusal::refusal(response.status(), &http::body(&mut response)?));
            return match status {
                404 if method != "initialize" => Ok((Answer::Stale(refused(&said)), None)),
                404 | 405 | 300..=399 => Err(refused(&format!(
                    "{said}. The URL must be the MCP endpoint itself, which usually ends in /mcp"
                ))),
                421 => Err(refused(
                    "HTTP 421: it accepts only its own host names, such as localhost:8000. \
                     Set GRAPHITI_HOST_HEADER=localhost:8000 to send that name",
                )),
                401 | 403 => Err(refused(&format!("{said}. Check GRAPHITI_TOKEN"))),
                // A gateway that gave up waiting says nothing of what the server did.
                502 | 504 => Err(anyhow!(said)),
                _ => Err(refused(&said)),
            };
        }
        let mut message = message(response, id)?;
        let answer = match message.get("error").filter(|error| !error.is_null()) {
            Some(error) if error["code"] == -32602 => {
                Answer::Stale(refused(error["message"].as_str().unwrap_or("invalid request")))
            }
            Some(error) => return Err(refused(error["message"].as_str().unwrap_or(&error.to_string()))),
            None => Answer::Result(message.get_mut("result").context("its reply is not MCP: check the URL")?.take()),
        };
        Ok((answer, session))
    }

    fn post(&self, message: &Value, limit: Duration) -> Result<Response<Body>> {
        let request = self.prepare(self.agent.post(&self.server.request_url), limit);
        let request = request.header("Accept", "application/json, text/event-stream").content_type("application/json");
        request.send(message.to_string()).map_err(|error| match error {
            ureq::Error::Io(cause) if cause.kind() == std::io::ErrorKind::ConnectionRefused => {
                refused("nothing is listening there")
            }
            ureq::Error::Timeout(_) => anyhow!("it did not answer in time"),
            other => anyhow!(redact::clean(&other.to_string())),
        })
    }

    fn prepare<B>(&self, request: RequestBuilder<B>, limit: Duration) -> RequestBuilder<B> {
        let left =
            self.deadline.map_or(limit, |deadline| deadline.saturating_duration_since(Instant::now()).min(limit));
        let session = self.session().clone();
        let headers = [
            ("Mcp-Session-Id", session.id),
            ("MCP-Protocol-Version", session.protocol),
            ("Authorization", self.server.token.as_ref().map(|token| format!("Bearer {}", token.trim()))),
            ("Host", self.server.host.clone()),
        ];
        let given = headers.into_iter().filter_map(|(name, value)| Some((name, value?)));
        given
            .fold(request, |request, (name, value)| request.header(name, value))
            .config()
            .timeout_global(Some(left.max(Duration::from_millis(1))))
            .build()
    }

    fn session(&self) -> std::sync::MutexGuard<'_, Session> {
        self.session.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
    }

    /// The server never expires a session by itself.
    fn end_session(&self) {
        if self.session().id.is_some() {
            let _ = self.prepare(self.agent.delete(&self.server.request_url), Duration::from_secs(2)).call();
        }
        *self.session() = Session::default();
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.end_session();
    }
}

/// The reply to request `id`, from a plain or a streamed response.
fn message(response: Response<Body>, id: u64) -> Result<Value> {
    let streamed = response.body().mime_type() == Some("text/event-stream");
    let mut reader = BufReader::with_capacity(
        1 << 16,
        response.into_body().into_with_config().limit(MAX_REPLY_BYTES as u64).reader(),
    );
    if !streamed {
        return serde_json::from_reader(reader).context("its reply is not MCP: check the URL");
    }
    while let Some(data) = sse::next_data(&mut reader, MAX_REPLY_BYTES)? {
        let message: Value = input::parse_json(&data).unwrap_or_default();
        if message["id"] == id && message.get("method").is_none() {
            return Ok(message);
        }
    }
    bail!("it closed the connection without an answer")
}

fn payload(mut result: Value) -> Result<Value> {
    let text = result["content"][0]["text"].as_str().unwrap_or("");
    if result["isError"] == true {
        return Err(refused(text));
    }
    let payload = match result["structuredContent"].as_object() {
        Some(structured) if structured.contains_key("result") => result["structuredContent"]["result"].take(),
        Some(_) => result["structuredContent"].take(),
        None => serde_json::from_str(text).context("its answer is not JSON")?,
    };
    match &payload["error"] {
        Value::Null if payload["status"] == "error" => Err(refused(payload["message"].as_str().unwrap_or("error"))),
        Value::Null => Ok(payload),
        error => Err(refused(error.as_str().unwrap_or(&error.to_string()))),
    }
}

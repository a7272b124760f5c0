//! The HTTP server: MCP at `/mcp`, in the form that Graphiti's clients expect, and the dashboard.

use std::io::Read;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::time::Duration;

use anyhow::{Context, Result};
use oxhttp::model::{Body, Method, Request, Response, StatusCode};
use serde_json::{Value, json};

use super::access::{self, Guard, header};
use super::dashboard;
use crate::base::{http, input};
use crate::config::Config;
use crate::store::{Store, explain};

const MOST_CONNECTIONS: usize = 256;

const MAX_REQUEST_BYTES: usize = 16 << 20;

/// The server writes an error when it gives a connection up, which a browser would take for the answer to its next
/// request. So it waits longer than any browser keeps an idle one, which is five minutes at most.
const IDLE: Duration = Duration::from_secs(15 * 60);

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
                      base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

pub struct Running {
    pub url: String,
    server: oxhttp::ListeningServer,
}

impl Running {
    pub fn wait(self) -> Result<()> {
        Ok(self.server.join()?)
    }
}

/// How the server speaks MCP, which it is handed.
pub struct Mcp {
    pub versions: &'static [&'static str],
    pub respond: fn(&Config, &Value) -> Option<Value>,
    /// The reply to a message that cannot be answered, from its id, an error code and the reason.
    pub error: fn(&Value, i32, &str) -> Value,
}

struct Site {
    config: Config,
    guard: Guard,
    mcp: Mcp,
}

pub fn start(mut config: Config, address: SocketAddr, hosts: Vec<String>, mcp: Mcp) -> Result<Running> {
    Store::open(&config.home)?;
    let busy = || format!("cannot listen on {address}: choose another with --port");
    // The server cannot say which port it was given, so a free one is found first.
    let address = TcpListener::bind(address).and_then(|probe| probe.local_addr()).with_context(busy)?;
    // A server that is set as its own Graphiti would ask itself for ever.
    let is_itself =
        |url: &str| http::is_loopback(url) && url::Url::parse(url).is_ok_and(|url| url.port() == Some(address.port()));
    config.graphiti.take_if(|server| is_itself(&server.url));
    let site = Site { guard: Guard { token: access::token(&config)?, hosts }, config, mcp };
    let server = oxhttp::Server::new(move |request| site.respond(request)).bind(address);
    let server = server
        .with_global_timeout(IDLE)
        .with_max_concurrent_connections(MOST_CONNECTIONS)
        .spawn()
        .with_context(busy)?;
    let shown =
        if address.ip().is_unspecified() { SocketAddr::from((Ipv4Addr::LOCALHOST, address.port())) } else { address };
    Ok(Running { url: format!("http://{shown}"), server })
}

/// Whether this home's server is the one that answers there.
pub fn is_running(config: &Config, address: SocketAddr) -> bool {
    let ask = || -> Result<bool> {
        let (challenge, url) = (access::random()?, format!("http://{address}/health"));
        let health: Value = http::agent(&url, Duration::from_secs(2))
            .get(format!("{url}?{challenge}"))
            .call()?
            .body_mut()
            .read_json()?;
        Ok(health["proof"] == access::proof(&access::token(config)?, &challenge))
    };
    address.port() != 0 && ask().unwrap_or(false)
}

fn reply(status: StatusCode, kind: &str, body: impl Into<Body>) -> Response<Body> {
    let response = Response::builder()
        .status(status)
        .header("content-type", kind)
        .header("content-security-policy", POLICY)
        .header("x-content-type-options", "nosniff")
        .header("referrer-policy", "no-referrer")
        .header("cache-control", "no-store");
    response.body(body.into()).unwrap_or_default()
}

fn json_reply(status: StatusCode, body: &Value) -> Response<Body> {
    reply(status, "application/json", body.to_string())
}

fn refuse(status: StatusCode, message: &str) -> Response<Body> {
    json_reply(status, &json!({"error": message}))
}

impl Site {
    fn respond(&self, request: &mut Request<Body>) -> Response<Body> {
        if request.body().len().is_some_and(|length| length > 4 * MAX_REQUEST_BYTES as u64) {
            // Otherwise all of it would be read before the answer goes out.
            *request.body_mut() = Body::empty();
            return too_large();
        }
        if let Some((status, message)) = self.guard.objection(request.headers()) {
            return refuse(status, message);
        }
        let (path, config) = (request.uri().path().to_owned(), &self.config);
        let (query, method) = (request.uri().query().unwrap_or("").to_owned(), request.method().clone());
        match (&method, path.as_str(), dashboard::asset(&path)) {
            (&Method::GET, _, Some((kind, content))) => reply(StatusCode::OK, kind, content),
            (&Method::GET, "/health", _) => {
                let mut health = json!({"status": "healthy", "service": "pbg"});
                if !query.is_empty() {
                    health["proof"] = access::proof(&self.guard.token, &query).into();
                }
                json_reply(StatusCode::OK, &health)
            }
            (&Method::POST, "/ticket", _) if access::redeem_ticket(&config.home, &query) => {
                json_reply(StatusCode::OK, &json!({"token": self.guard.token}))
            }
            _ if !self.guard.admits(request.headers()) => refuse(
                StatusCode::UNAUTHORIZED,
                "send the token as `Authorization: Bearer TOKEN`: it is in the file `token` in pbg's home",
            ),
            (&Method::POST, "/mcp" | "/mcp/", _) => self.answer_mcp(request),
            // Every request stands alone, so there is no session to end and no stream to open.
            (&Method::DELETE, "/mcp" | "/mcp/", _) => reply(StatusCode::OK, "application/json", ""),
            (_, "/mcp" | "/mcp/", _) => refuse(StatusCode::METHOD_NOT_ALLOWED, "send MCP messages by POST"),
            (&Method::GET | &Method::POST, _, _) if path.starts_with("/api/") => {
                let outcome = if method == Method::GET {
                    dashboard::look(config, &path["/api/".len()..], &query)
                } else {
                    match self.read_json(request) {
                        Ok(arguments) => dashboard::change(config, &path["/api/".len()..], arguments),
                        Err(refusal) => return *refusal,
                    }
                };
                outcome.map_or_else(
                    |error| refuse(StatusCode::BAD_REQUEST, &explain(&error)),
                    |payload| json_reply(StatusCode::OK, &payload),
                )
            }
            _ => refuse(StatusCode::NOT_FOUND, "there is nothing here: MCP is at /mcp"),
        }
    }

    fn answer_mcp(&self, request: &mut Request<Body>) -> Response<Body> {
        if header(request.headers(), "mcp-protocol-version")
            .is_some_and(|version| !self.mcp.versions.contains(&version))
        {
            return json_reply(
                StatusCode::BAD_REQUEST,
                &(self.mcp.error)(&Value::Null, -32600, "this protocol version is not supported"),
            );
        }
        let message = match self.read_json(request) {
            Ok(message) => message,
            Err(refusal) => return *refusal,
        };
        let mut response = match (self.mcp.respond)(&self.config, &message) {
            None => reply(StatusCode::ACCEPTED, "application/json", ""),
            Some(answer) if answer["error"]["code"] == -32600 => json_reply(StatusCode::BAD_REQUEST, &answer),
            Some(answer)
                if header(request.headers(), "accept").is_some_and(|kinds| kinds.contains("text/event-stream")) =>
            {
                reply(StatusCode::OK, "text/event-stream", format!("event: message\r\ndata: {answer}\r\n\r\n"))
            }
            Some(answer) => json_reply(StatusCode::OK, &answer),
        };
        // Clients written for Graphiti insist on a session id.
        if let Some(id) = (message["method"] == "initialize").then(|| access::random().ok()?.parse().ok()).flatten() {
            response.headers_mut().insert("mcp-session-id", id);
        }
        response
    }
}

fn too_large() -> Response<Body> {
    refuse(StatusCode::PAYLOAD_TOO_LARGE, "the request is larger than the limit of 16 MiB: store it in parts")
}

impl Site {
    fn read_json(&self, request: &mut Request<Body>) -> Result<Value, Box<Response<Body>>> {
        if !header(request.headers(), "content-type")
            .is_some_and(|kind| kind.to_lowercase().starts_with("application/json"))
        {
            return Err(refuse(StatusCode::BAD_REQUEST, "send JSON, with the type application/json").into());
        }
        let mut bytes = Vec::new();
        let read = request.body_mut().take(MAX_REQUEST_BYTES as u64 + 1).read_to_end(&mut bytes);
        if bytes.len() > MAX_REQUEST_BYTES || input::check_value_count(&bytes).is_err() {
            return Err(too_large().into());
        }
        let message = read.ok().and_then(|_| input::parse_json(&bytes).ok());
        message.ok_or_else(|| {
            json_reply(StatusCode::BAD_REQUEST, &(self.mcp.error)(&Value::Null, -32700, "the message is not JSON"))
                .into()
        })
    }
}

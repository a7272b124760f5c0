//! A loopback server that answers by a script and keeps what it was asked. No real model runs in
//! these tests: they show what pbg does with an answer, not how good a model's answers are.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

#[derive(Clone)]
pub struct Request {
    /// The request line and the headers, in lower case.
    pub head: String,
    pub body: Value,
}

pub struct StandIn {
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl StandIn {
    /// The script gets each request with its number, from 0, and gives a status and a body.
    pub fn new(script: impl Fn(&Request, usize) -> (u16, Value) + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (url, requests) = (format!("http://{}", listener.local_addr().unwrap()), Arc::new(Mutex::new(Vec::new())));
        let kept = requests.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (mut reader, mut head) = (BufReader::new(&stream), String::new());
                while reader.read_line(&mut head).unwrap_or(0) > 2 {}
                let head = head.to_lowercase();
                let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
                let request = Request {
                    body: serde_json::from_reader(reader.take(length.unwrap_or(0))).unwrap_or_default(),
                    head,
                };
                let number = kept.lock().unwrap().len();
                kept.lock().unwrap().push(request.clone());
                let (status, body) = script(&request, number);
                let body = body.to_string();
                let headers = format!(
                    "content-type: application/json\r\nretry-after: 0\r\nconnection: close\r\ncontent-length: {}",
                    body.len()
                );
                let _ = write!(&stream, "HTTP/1.1 {status} X\r\n{headers}\r\n\r\n{body}");
            }
        });
        Self { url, requests }
    }

    /// Makes it the model of a sandbox.
    pub fn serve(&self, sandbox: &mut crate::sandbox::Sandbox) {
        sandbox
            .set("PB_GRAPHITI_LLM", "anthropic")
            .set("ANTHROPIC_API_KEY", "a-key")
            .set("ANTHROPIC_BASE_URL", &self.url);
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }
}

/// What a model is given to read.
pub fn material(request: &Request) -> Value {
    let input = request.body["messages"].as_array().unwrap().last().unwrap()["content"].as_str().unwrap();
    serde_json::from_str(input.strip_prefix("The material:").unwrap()).unwrap()
}

pub fn anthropic_answer(memories: Value) -> (u16, Value) {
    anthropic_object(json!({"memories": memories}))
}

pub fn anthropic_object(answer: Value) -> (u16, Value) {
    let call = json!({"type": "tool_use", "id": "toolu_1", "name": "record", "input": answer});
    (
        200,
        json!({
            "type": "message",
            "content": [call],
            "stop_reason": "tool_use",
            "usage": {"input_tokens": 900, "output_tokens": 100},
        }),
    )
}

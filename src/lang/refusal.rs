//! Words a server's refusal for an error message, without the secrets that it may repeat.

use ureq::http::StatusCode;

use super::redact;
use crate::base::text;

/// A failed response in one line, with the server's own message if it gave one.
pub fn refusal(status: StatusCode, body: &[u8]) -> String {
    let json: serde_json::Value = serde_json::from_slice(body).unwrap_or_default();
    let plain = String::from_utf8_lossy(&body[..body.len().min(2000)]);
    let message =
        json["error"]["message"].as_str().or(json["error"].as_str()).or(json["message"].as_str()).unwrap_or(&plain);
    format!("HTTP {}: {}", status.as_u16(), text::headline(&redact::clean(message), 200))
}

//! The address of a Graphiti server.

use anyhow::{Result, anyhow};
use url::Url;

use crate::lang::redact;

#[derive(Clone)]
pub struct Server {
    /// The endpoint without credentials, which is what gets recorded as a destination.
    pub url: String,
    /// The endpoint as it was given, for requests only.
    pub request_url: String,
    pub token: Option<String>,
    pub host: Option<String>,
}

impl Server {
    pub fn parse(given: &str) -> Result<Self> {
        // Graphiti answers `/mcp/` with a redirect, so the slash goes.
        let request_url = given.trim().trim_end_matches('/').to_owned();
        let mut url =
            Url::parse(&request_url).ok().filter(|url| matches!(url.scheme(), "http" | "https")).ok_or_else(|| {
                anyhow!("{:?} is not a Graphiti URL: write it like http://localhost:8765/mcp", redact::clean(given))
            })?;
        let _ = (url.set_username(""), url.set_password(None));
        url.set_query(None);
        Ok(Self { url: url.as_str().trim_end_matches('/').to_owned(), request_url, token: None, host: None })
    }
}

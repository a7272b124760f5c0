//! Who may use the server: the token, and the checks that keep other sites' pages out.

use std::fs;
use std::io::{Read, Write};
use std::net::IpAddr;
use std::path::PathBuf;

use anyhow::{Result, anyhow, ensure};
use oxhttp::model::{HeaderMap, StatusCode};

use crate::base::time::MINUTE;
use crate::base::{files, text};
use crate::config::{Config, Home};

const VARIABLE: &str = "PB_GRAPHITI_TOKEN";

pub fn random() -> Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(|error| anyhow!("the system gives no random numbers: {error}"))?;
    Ok(text::hex(&bytes))
}

/// Where the token is kept, unless a variable gives it.
pub fn token_file(config: &Config) -> Option<PathBuf> {
    config.environment.get(VARIABLE).is_none().then(|| config.home.root().join("token"))
}

/// The token, which is made on first use.
pub fn token(config: &Config) -> Result<String> {
    let mut token = config.environment.get(VARIABLE).unwrap_or("").to_owned();
    if let Some(path) = token_file(config) {
        let mut file = files::append_private(&path)?;
        file.lock()?;
        file.read_to_string(&mut token)?;
        if token.trim().is_empty() {
            token = random()?;
            writeln!(file, "{token}")?;
        }
    }
    let usable = token.trim().len() >= 8
        && token.trim().bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._~+/=".contains(&byte));
    ensure!(
        usable,
        "the token must be 8 or more letters and digits: change {VARIABLE}, or remove the file `token` in pbg's home"
    );
    Ok(token.trim().to_owned())
}

fn ticket_file(home: &Home, ticket: &str) -> PathBuf {
    home.state("tickets").join(text::sha256(ticket))
}

/// A word that a browser can trade for the token: once, within two minutes.
pub fn issue_ticket(home: &Home) -> Result<String> {
    let stale = |file: &PathBuf| !files::modified(file).is_some_and(|at| at.is_within(2 * MINUTE));
    files::entries(&home.state("tickets")).into_iter().filter(stale).try_for_each(|file| files::remove(&file))?;
    let ticket = random()?;
    files::publish(&ticket_file(home, &ticket), b"").map(|()| ticket)
}

pub fn redeem_ticket(home: &Home, ticket: &str) -> bool {
    let file = ticket_file(home, ticket);
    files::modified(&file).is_some_and(|at| at.is_within(2 * MINUTE)) && fs::remove_file(file).is_ok()
}

/// Shows that a server holds the token without giving it away.
pub fn proof(token: &str, challenge: &str) -> String {
    text::fingerprint(&["proof", challenge, token])
}

pub struct Guard {
    pub token: String,
    /// The names that may stand in `Host`, beside localhost and addresses.
    pub hosts: Vec<String>,
}

pub fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name).map(|value| value.to_str().unwrap_or("?"))
}

impl Guard {
    /// A page on another site can make a browser send requests here, under that site's own name
    /// or with its origin. It cannot do so under a bare address.
    pub fn objection(&self, headers: &HeaderMap) -> Option<(StatusCode, &'static str)> {
        let host = header(headers, "host").unwrap_or("").to_lowercase();
        let name =
            host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok()).map_or(&*host, |(name, _)| name);
        let allowed = |known: &String| known.eq_ignore_ascii_case(name) || known.eq_ignore_ascii_case(&host);
        if name != "localhost"
            && name.trim_matches(['[', ']']).parse::<IpAddr>().is_err()
            && !self.hosts.iter().any(allowed)
        {
            return Some((
                StatusCode::MISDIRECTED_REQUEST,
                "this host name is not accepted: start `pbg serve` with --allow-host NAME",
            ));
        }
        let own =
            |origin: &str| origin.split_once("://").is_some_and(|(_, authority)| authority.eq_ignore_ascii_case(&host));
        (!header(headers, "origin").is_none_or(own))
            .then_some((StatusCode::FORBIDDEN, "requests from another origin are refused"))
    }

    /// Hashes are compared, so the time taken says nothing of the token.
    pub fn admits(&self, headers: &HeaderMap) -> bool {
        let given = header(headers, "authorization").and_then(|value| value.split_once(' '));
        given.is_some_and(|(scheme, token)| {
            scheme.eq_ignore_ascii_case("bearer") && text::sha256(token.trim()) == text::sha256(&self.token)
        })
    }
}

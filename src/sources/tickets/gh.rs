//! GitHub's REST API through `gh api`, one page at a time.

use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde_json::Value;

use crate::base::progress::Progress;
use crate::base::time::{HOUR, Time};
use crate::base::{input, process, text};
use crate::config::Environment;
use crate::lang::redact;

const MOST_WAITS: usize = 5;

const MOST_PAGES: usize = 10_000;

pub struct Gh<'a> {
    program: PathBuf,
    host: Option<String>,
    environment: &'a Environment,
    progress: &'a dyn Progress,
}

struct Page {
    status: u16,
    headers: String,
    body: Value,
}

impl Page {
    fn header(&self, name: &str) -> Option<&str> {
        self.headers
            .lines()
            .filter_map(|line| line.split_once(':'))
            .find(|(found, _)| found.eq_ignore_ascii_case(name))
            .map(|(_, value)| value.trim())
    }

    /// The next page's path. Its host is left out, so the token goes only where `gh` sends it anyway.
    fn next(&self) -> Option<String> {
        let link = self.header("link")?.split('<').find(|link| link.contains("rel=\"next\""))?;
        let url = url::Url::parse(link.split('>').next()?).ok()?;
        Some(url[url::Position::BeforePath..].trim_start_matches("/api/v3").trim_start_matches('/').to_owned())
    }

    /// How many seconds GitHub asks for, if this is its rate limit.
    fn wait(&self) -> Option<i64> {
        let number = |name: &str| self.header(name)?.parse::<i64>().ok();
        let reset = number("x-ratelimit-reset")
            .filter(|_| number("x-ratelimit-remaining") == Some(0))
            .map(|at| Time(at).since(Time::now()) + 1);
        let limited = self.status == 429
            || self.body["message"].as_str().is_some_and(|message| message.to_lowercase().contains("rate limit"));
        number("retry-after").or(reset).or(limited.then_some(60)).filter(|_| matches!(self.status, 403 | 429))
    }
}

impl<'a> Gh<'a> {
    pub fn find(environment: &'a Environment, host: Option<String>, progress: &'a dyn Progress) -> Result<Self> {
        let program = environment
            .find_program("gh")
            .context("`gh` is not on the PATH: install the GitHub CLI and run `gh auth login`")?;
        Ok(Self { program, host, environment, progress })
    }

    /// Calls `visit` with each page of a list.
    pub fn pages(&self, path: &str, mut visit: impl FnMut(Vec<Value>) -> Result<()>) -> Result<()> {
        let mut next = Some(path.to_owned());
        for _ in 0..MOST_PAGES {
            let Some(path) = next else { return Ok(()) };
            let page = self.get(&path)?;
            next = page.next().filter(|next| *next != path);
            let Value::Array(items) = page.body else { bail!("GitHub's answer for {path} is not a list") };
            visit(items)?;
        }
        bail!("the list has more than the limit of {MOST_PAGES} pages: give a later --since")
    }

    pub fn all(&self, path: &str) -> Result<Vec<Value>> {
        let mut all = Vec::new();
        self.pages(&format!("{path}?per_page=100"), |items| {
            all.extend(items);
            Ok(())
        })?;
        Ok(all)
    }

    fn get(&self, path: &str) -> Result<Page> {
        let mut waits = 0;
        loop {
            let page = self.request(path)?;
            let said = text::headline(page.body["message"].as_str().unwrap_or(""), 200);
            match (page.status, page.wait()) {
                (200..=299, _) => return Ok(page),
                (_, Some(seconds)) if waits < MOST_WAITS && seconds <= HOUR + 60 => {
                    self.progress.say(&format!("GitHub's rate limit is reached: waiting {seconds} s."));
                    std::thread::sleep(Duration::from_secs(seconds.max(1).unsigned_abs()));
                    waits += 1;
                }
                (_, Some(_)) => {
                    bail!("GitHub's rate limit holds ({said}): run this again later, and it goes on from here")
                }
                (401, _) => bail!("GitHub refused the login ({said}): run `gh auth login`, or set GH_TOKEN"),
                (404, _) => bail!(
                    "GitHub has no {} (HTTP 404): check the name, and that your login may see it",
                    path.split('?').next().unwrap_or(path)
                ),
                (status, _) => bail!("GitHub answered HTTP {status}: {said}"),
            }
        }
    }

    fn request(&self, path: &str) -> Result<Page> {
        let mut command = Command::new(&self.program);
        command.args(["api", "-i", "-X", "GET"]).args(self.host.iter().flat_map(|host| ["--hostname", host])).arg(path);
        command
            .envs(self.environment.variables())
            .env_remove("CLICOLOR_FORCE")
            .env_remove("GH_FORCE_TTY")
            .env("NO_COLOR", "1");
        let done = process::run(&mut command, b"", Duration::from_secs(180))?;
        let output = String::from_utf8_lossy(&done.stdout).replace("\r\n", "\n");
        let (headers, body) = output.split_once("\n\n").unwrap_or((&output, ""));
        match headers.strip_prefix("HTTP/").and_then(|line| line.split_whitespace().nth(1)?.parse().ok()) {
            Some(status) => Ok(Page {
                status,
                headers: headers.to_owned(),
                body: input::parse_json(body.as_bytes()).unwrap_or_default(),
            }),
            None if done.status.code() == Some(4) => bail!("gh is not logged in: run `gh auth login`, or set GH_TOKEN"),
            None => bail!("gh failed: {}", text::headline(&redact::clean(&done.stderr), 300)),
        }
    }
}

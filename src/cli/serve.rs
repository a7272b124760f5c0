//! `serve` and `dashboard`.

use std::net::{IpAddr, SocketAddr};

use anyhow::{Result, ensure};
use serde_json::json;

use super::console::Console;
use super::context;
use crate::base::progress::Progress;
use crate::mcp;
use crate::memory::workspace::Actor;
use crate::web::{access, server};

#[derive(clap::Args)]
pub struct Serve {
    /// The address to listen on. Beyond loopback, the token travels unencrypted
    #[arg(long, alias = "host", value_name = "ADDRESS", default_value = "127.0.0.1")]
    bind: IpAddr,
    /// 0 takes any free port
    #[arg(long, default_value_t = 7475)]
    port: u16,
    /// A further name that clients may use, such as host.docker.internal; may be repeated
    #[arg(long, value_name = "NAME")]
    allow_host: Vec<String>,
}

impl Serve {
    pub fn run(self, console: &Console) -> Result<()> {
        let config = context::config()?;
        Actor::of(&config).refuse_if_confined(&config)?;
        let token_file = access::token_file(&config);
        let running = server::start(config, SocketAddr::new(self.bind, self.port), self.allow_host, MCP)?;
        let (url, kept) =
            (&running.url, token_file.as_ref().map_or("PB_GRAPHITI_TOKEN".into(), |file| file.display().to_string()));
        let summary = json!({"mcp_url": format!("{url}/mcp"), "dashboard_url": url, "token_file": token_file});
        console.tell(&summary, format!("MCP is at {url}/mcp, with the bearer token in {kept}.\n`pbg dashboard` opens the dashboard. Ctrl-C stops both."))?;
        running.wait()
    }
}

#[derive(clap::Args)]
pub struct Dashboard {
    /// 0 takes any free port
    #[arg(long, default_value_t = 7475)]
    port: u16,
    /// Only print the link
    #[arg(long)]
    no_open: bool,
}

impl Dashboard {
    pub fn run(self, console: &Console) -> Result<()> {
        let (config, address) = (context::config()?, SocketAddr::from(([127, 0, 0, 1], self.port)));
        // The token opens every project and has the user's rights, so an agent may only open the user's browser.
        let is_confined = Actor::of(&config).is_confined(&config);
        ensure!(!(is_confined && self.no_open), "only the user gets the dashboard's link: run this in a terminal");
        let running = (!server::is_running(&config, address))
            .then(|| server::start(config.clone(), address, Vec::new(), MCP))
            .transpose()?;
        let url = running.as_ref().map_or_else(|| format!("http://{address}"), |running| running.url.clone());
        let link = if is_confined { url.clone() } else { format!("{url}/#token={}", access::token(&config)?) };
        console.tell(&json!({"url": link}), format!("The dashboard is at {link}"))?;
        // Other users can read a browser's command line, so that gets a ticket that works once.
        if !self.no_open
            && open::that_detached(format!("{url}/#ticket={}", access::issue_ticket(&config.home)?)).is_err()
        {
            ensure!(!is_confined, "no browser could be started: run `pbg dashboard` in a terminal");
            console.say("No browser could be started: open the link yourself.");
        }
        running.map_or(Ok(()), |running| {
            console.say("Ctrl-C stops it.");
            running.wait()
        })
    }
}

const MCP: server::Mcp = server::Mcp {
    versions: &mcp::PROTOCOLS,
    respond: |config, message| mcp::Server { config: config.clone(), remote: true }.respond(message),
    error: mcp::error,
};

//! The agents' hooks. Whatever happens, a hook exits 0 in time, with valid output or none.

mod call;
mod capture;
mod codex;
mod fork;
mod gemini;
mod nudge;
mod recall;
pub mod wire;

use std::ffi::OsString;
use std::io::{self, IsTerminal, Read, Write};
use std::process::ExitCode;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use self::call::{Call, Reply};
use self::wire::Payload;
use crate::base::{input, text, time};
use crate::config::{Config, Environment, NESTED_VARIABLE, Settings, failures};
use crate::memory::told;
use crate::model::{Agent, Event};
use crate::store;

const DEADLINE: Duration = time::limit(850);

/// Session start may also wait for a Graphiti server.
const DEADLINE_WITH_SERVER: Duration = time::limit(1450);

const MAX_INPUT_BYTES: u64 = 64 << 20;

/// Taken for good by the work or by its deadline, whichever ends first, so output is never cut short.
static SPEAKING: Mutex<()> = Mutex::new(());

pub fn run(args: &[OsString]) -> ExitCode {
    let (began, environment) = (Instant::now(), Environment::of_this_process());
    let args: Vec<_> = args.iter().map(|arg| arg.to_string_lossy().into_owned()).collect();
    std::panic::set_hook(Box::new(|_| {}));
    let Some(mut config) = configure(environment) else { return ExitCode::SUCCESS };
    let words: Vec<_> = args.iter().flat_map(|arg| arg.splitn(2, '=')).collect();
    let flag = words.iter().position(|word| *word == "--agent");
    let agent = flag.map_or(Ok(Agent::Claude), |at| words.get(at + 1).copied().unwrap_or("").parse());
    let name = words.get(if flag == Some(0) { 2 } else { 0 }).copied().unwrap_or("");
    config.agent = *agent.as_ref().unwrap_or(&Agent::Claude);
    let fail = |cause: &str| failures::record(&config.home, &format!("hook {}", text::cut(name, 40)), cause);
    let event = match agent.and_then(|_| name.parse::<Event>()) {
        Ok(event) if config.settings.hook_is_on(name) => event,
        Ok(_) => return ExitCode::SUCCESS,
        Err(error) => {
            fail(&error.to_string());
            return ExitCode::SUCCESS;
        }
    };
    let deadline =
        if event == Event::SessionStart && config.graphiti.is_some() { DEADLINE_WITH_SERVER } else { DEADLINE };
    let home = config.home.clone();
    // The work stays on this thread, whose memory is the cheapest to grow.
    let _ = std::thread::Builder::new().spawn(move || {
        std::thread::sleep(deadline.saturating_sub(began.elapsed()));
        let _speaking = SPEAKING.lock();
        failures::record(&home, &format!("hook {event}"), "it ran out of time and said nothing");
        std::process::exit(0);
    });
    let wants_signals = event == Event::UserPrompt && args.get(1).is_some_and(|flag| flag == "--signals");
    let work = || {
        let mut payload = read_payload()?;
        match config.agent {
            Agent::Claude => {}
            Agent::Codex => codex::translate(event, &mut payload),
            Agent::Gemini => gemini::translate(&mut payload),
        }
        let call = Call { config: &config, event, payload: &payload, place: config.place(payload.cwd.clone()), began };
        let reply = if wants_signals {
            writeln!(io::stdout(), "{}", recall::signals(&call)?).map(|()| Reply::default())?
        } else {
            respond(&call)?
        };
        Ok((reply, payload.session_id))
    };
    let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
    std::mem::forget(SPEAKING.lock());
    match outcome {
        Ok(Ok((reply, session))) => {
            let name = match config.agent {
                Agent::Claude => wire::name_of(event),
                Agent::Codex => codex::name_of(event),
                Agent::Gemini => gemini::name_of(event),
            };
            let output = wire::output(name, &reply.context, reply.message.as_deref());
            let given = output.is_none_or(|json| writeln!(io::stdout(), "{json}").is_ok());
            if given && let Some(note) = &reply.note {
                told::add(&config.home, &session, note);
            }
        }
        Ok(Err(error)) => fail(&store::explain(&error)),
        Err(_) => fail("it crashed and said nothing"),
    }
    ExitCode::SUCCESS
}

/// A mistake in the settings must not stop capture or local recall, nor start what they turn off.
fn configure(environment: Environment) -> Option<Config> {
    if environment.get(NESTED_VARIABLE).is_some() {
        return None;
    }
    Config::load(environment.clone()).map_or_else(
        |error| {
            Config::bare(environment)
                .ok()
                .map(|config| Config { settings: Settings::restraints(&config.home.config_file()), ..config })
                .inspect(|config| failures::record(&config.home, "settings", &format!("{error:#}")))
        },
        Some,
    )
}

fn read_payload() -> Result<Payload> {
    let mut bytes = Vec::new();
    if !io::stdin().is_terminal() {
        io::stdin().take(MAX_INPUT_BYTES).read_to_end(&mut bytes)?;
    }
    ensure!((bytes.len() as u64) < MAX_INPUT_BYTES, "its input is longer than the limit of 64 MiB");
    if bytes.trim_ascii().is_empty() {
        return Ok(Payload::default());
    }
    // The parser's own message can quote the input, which is not for the log.
    input::parse_json(&bytes).ok().context("its input is not the JSON object that an agent sends")
}

fn respond(call: &Call) -> Result<Reply> {
    match call.event {
        Event::SessionStart => Ok(recall::for_start(call)),
        Event::DiskMemoryNudge if call.config.agent != Agent::Claude => Ok(Reply::default()),
        Event::DiskMemoryNudge => {
            Ok(Reply { context: nudge::line(call.config, &call.place.folder), ..Reply::default() })
        }
        Event::UserPrompt => recall::for_prompt(call),
        Event::PreTool => recall::for_tool(call),
        Event::ToolFailure => recall::for_failure(call),
        Event::SubagentStart => recall::for_subagent(call),
        Event::Stop | Event::Precompact | Event::TaskCompleted | Event::SubagentStop | Event::SessionEnd => {
            capture::spool(call).map(|()| Reply::default())
        }
    }
}

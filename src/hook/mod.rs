//! The agents' hooks. Whatever happens, a hook exits 0 in time, with valid output or none.

mod call;
mod capture;
mod codex;
mod fork;
mod gemini;
mod guard;
mod look;
mod moved;
mod nudge;
mod recall;
pub mod wire;

use std::cell::OnceCell;
use std::ffi::OsString;
use std::io::{self, IsTerminal, Read, Write};
use std::mem::ManuallyDrop;
use std::process::ExitCode;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use self::call::{Call, Reply};
use self::wire::Payload;
use crate::base::{input, text};
use crate::config::{Config, Environment, NESTED_VARIABLE, failures};
use crate::memory::told;
use crate::model::{Agent, Event};
use crate::store;

const DEADLINE: Duration = Duration::from_millis(850);

/// Session start may also wait for a Graphiti server.
const DEADLINE_WITH_SERVER: Duration = Duration::from_millis(1450);

/// What a second look gets beyond its model's time. The client sets it no limit.
const LOOK_OVERHEAD: Duration = Duration::from_secs(10);

const MAX_INPUT_BYTES: u64 = 64 << 20;

/// Taken for good by the work or by its deadline, whichever ends first, so output is never cut short.
static SPEAKING: Mutex<()> = Mutex::new(());

pub fn run(args: &[OsString]) -> ExitCode {
    let began = Instant::now();
    std::panic::set_hook(Box::new(|_| {}));
    let environment = Environment::of_this_process();
    if environment.get(NESTED_VARIABLE).is_none() {
        let arguments = Arguments::parse(args);
        match Config::load(environment.clone()) {
            Ok(config) => serve(config, &arguments, began),
            Err(error) => stay_off(environment, &arguments, &error),
        }
    }
    ExitCode::SUCCESS
}

/// What follows `pbg hook`, which the argument parser never sees.
#[derive(Default)]
struct Arguments {
    event: String,
    agent: Option<String>,
    wants_signals: bool,
}

impl Arguments {
    fn parse(args: &[OsString]) -> Self {
        let args: Vec<_> = args.iter().map(|arg| arg.to_string_lossy()).collect();
        let mut words = args.iter().flat_map(|arg| arg.splitn(2, '='));
        let mut arguments = Self::default();
        while let Some(word) = words.next() {
            match word {
                "--agent" => arguments.agent = Some(words.next().unwrap_or("").to_owned()),
                "--signals" => arguments.wants_signals = true,
                _ if arguments.event.is_empty() => word.clone_into(&mut arguments.event),
                _ => {}
            }
        }
        arguments
    }

    fn understood(&self) -> Result<(Event, Agent)> {
        let agent = self.agent.as_deref().map_or(Ok(Agent::Claude), str::parse)?;
        Ok((self.event.parse()?, agent))
    }
}

/// Settings that cannot be read may be ones that turn something off, so nothing runs. Each start says why.
fn stay_off(environment: Environment, arguments: &Arguments, error: &anyhow::Error) {
    if !matches!(arguments.understood(), Ok((Event::SessionStart, _))) {
        return;
    }
    let cause = format!("{error:#}");
    if let Ok(config) = Config::bare(environment) {
        failures::log(&config.home, "settings", &cause);
    }
    let message =
        format!("pbg is off until its settings are mended ({}). `pbg doctor` says more.", failures::brief(&cause));
    let _ = wire::print(wire::name_of(Event::SessionStart), "", Some(&message));
}

fn serve(config: Config, arguments: &Arguments, began: Instant) {
    let home = config.home.clone();
    let fail = |cause: &str| failures::record(&home, &format!("hook {}", text::cut(&arguments.event, 40)), cause);
    let (event, agent) = match arguments.understood() {
        Ok(understood) => understood,
        Err(error) => return fail(&error.to_string()),
    };
    if !config.settings.hook_is_on(event.as_str()) {
        return;
    }
    let config = match config.serving(agent) {
        Ok(config) => config,
        Err(error) => return fail(&format!("{error:#}")),
    };
    watch_deadline(&config, event, began);
    let work = || answer(&config, event, arguments.wants_signals, began);
    let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
    std::mem::forget(SPEAKING.lock());
    match outcome {
        Ok(Ok((reply, session))) => give(&config, event, &reply, &session),
        Ok(Err(error)) => fail(&store::explain(&error)),
        Err(_) => fail("it crashed and said nothing"),
    }
}

/// Ends the process at the hook's deadline. The work stays on the main thread, whose memory is the cheapest to grow.
fn watch_deadline(config: &Config, event: Event, began: Instant) {
    let deadline = match event {
        Event::SecondLook => config.settings.llm.look_limit() + LOOK_OVERHEAD,
        Event::SessionStart if config.graphiti.is_some() => config.stretched(DEADLINE_WITH_SERVER),
        _ => config.stretched(DEADLINE),
    };
    let home = config.home.clone();
    let _ = std::thread::Builder::new().spawn(move || {
        std::thread::sleep(deadline.saturating_sub(began.elapsed()));
        let _speaking = SPEAKING.lock();
        failures::record(&home, &format!("hook {event}"), "it ran out of time and said nothing");
        std::process::exit(0);
    });
}

/// The reply, and the session that it is for.
fn answer(config: &Config, event: Event, wants_signals: bool, began: Instant) -> Result<(Reply, String)> {
    let mut payload = read_payload()?;
    match config.agent {
        Agent::Claude => {}
        Agent::Codex => codex::translate(event, &mut payload),
        Agent::Gemini => gemini::translate(&mut payload),
    }
    let of_a_script;
    let config = if config.agent == Agent::Codex && codex::is_scripted(event, &payload) {
        of_a_script = Config { is_scripted: true, ..config.clone() };
        &of_a_script
    } else {
        config
    };
    // The process is about to end, which closes the store sooner than freeing each statement would.
    let store = ManuallyDrop::new(OnceCell::new());
    let call = Call { config, event, payload: &payload, place: moved::place(config, &payload), began, store: &store };
    let reply = if wants_signals {
        writeln!(io::stdout(), "{}", recall::signals(&call)?)?;
        Reply::default()
    } else {
        respond(&call)?
    };
    Ok((reply, payload.session_id))
}

fn give(config: &Config, event: Event, reply: &Reply, session: &str) {
    let name = match config.agent {
        Agent::Claude if reply.follows_success => Some("PostToolUse"),
        Agent::Claude => wire::name_of(event),
        Agent::Codex => codex::name_of(event),
        Agent::Gemini => gemini::name_of(event),
    };
    let printed = match &reply.decision {
        Some((verdict, reason)) if config.agent == Agent::Gemini => {
            writeln!(io::stdout(), "{}", gemini::decision(*verdict, reason))
        }
        Some((verdict, reason)) => writeln!(io::stdout(), "{}", wire::decision(*verdict, reason)),
        None => wire::print(name, &reply.context, reply.message.as_deref()),
    };
    if printed.is_ok() {
        for note in &reply.notes {
            told::add(&config.home, session, note);
        }
    }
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
        Event::UserPrompt => {
            let reply = look::deliver(call, recall::for_prompt(call)?)?;
            if let Err(error) = look::start(call) {
                failures::record(&call.config.home, "second look", &format!("{error:#}"));
            }
            Ok(reply)
        }
        Event::SecondLook => look::respond(call),
        Event::PreTool if call.config.agent == Agent::Gemini && gemini::is_before_tool(call.payload) => {
            Ok(guard::check(call)?.unwrap_or_default())
        }
        Event::PreTool if call.config.agent == Agent::Gemini => look::deliver(call, recall::for_tool(call)?),
        Event::PreTool => guard::check(call)?.map_or_else(|| look::deliver(call, recall::for_tool(call)?), Ok),
        Event::ToolFailure => look::deliver(call, recall::for_failure(call)?),
        Event::SubagentStart => recall::for_subagent(call),
        Event::Stop | Event::Precompact | Event::TaskCompleted | Event::SubagentStop | Event::SessionEnd => {
            capture::spool(call).map(|()| Reply::default())
        }
    }
}

//! The agents' transcripts.

mod ahead;
mod files;
pub mod survey;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use globset::Glob;

use self::ahead::Ahead;
use self::files::session_id;
use self::survey::Survey;
use crate::base::files::{existing, modified};
use crate::base::text;
use crate::base::time::{MINUTE, Moment, Time};
use crate::base::usage::{BadInput, require};
use crate::capture::{self, Taking, spool};
use crate::config::Config;
use crate::memory::ingest::Ingest;
use crate::memory::joining::{Answer, Ask};
use crate::memory::project::project_of_past;
use crate::memory::write::outbox;
use crate::memory::write::writer::Checked;
use crate::memory::{Outcome, Writer, Written};
use crate::model::{Agent, DELEGATED, Group};
use crate::transcript::{self, Reading};

#[derive(clap::Args, Clone)]
pub struct Options {
    /// A transcript, or a folder of them [default: those of Claude Code, Codex and Gemini CLI]
    #[arg(value_name = "PATH", conflicts_with = "path")]
    pub given: Option<PathBuf>,
    /// The same as PATH
    #[arg(long, alias = "projects-dir", value_name = "PATH")]
    pub path: Option<PathBuf>,
    /// Only this agent's transcripts: claude, codex or gemini; may be repeated
    #[arg(long, value_name = "NAME")]
    pub agent: Vec<Agent>,
    /// Only the projects that match this glob, by their path with hyphens for slashes, as in ~/.claude/projects
    #[arg(long, value_name = "GLOB", allow_hyphen_values = true)]
    pub project: Option<String>,
    /// Only conversations with a turn on or after this date
    #[arg(long, value_name = "DATE")]
    pub since: Option<Time>,
    /// Leave conversations that were written to more recently than this
    #[arg(long, value_name = "N", default_value_t = 30)]
    pub settle_minutes: u32,
    /// Leave conversations with fewer prompts
    #[arg(long, value_name = "N", default_value_t = 1)]
    pub min_user_turns: usize,
    /// Also take the conversations of subagents
    #[arg(long)]
    pub include_sidechains: bool,
    /// Let extraction make entities of files, classes and modules
    #[arg(long)]
    pub keep_code_entities: bool,
    /// Write at most this many conversations, the newest first; 0 is no cap
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub max_sessions: usize,
    /// Send the conversations, word for word, to Graphiti
    #[arg(long)]
    pub share: bool,
}

struct Session {
    id: String,
    path: PathBuf,
    group: Group,
    /// The folder that the user has taken it to, whose project these turns belong to.
    moved_to: Option<PathBuf>,
    reading: Reading,
    checked: Checked,
}

/// With `one_group`, every conversation goes to the run's group instead of its own project.
pub fn read(ingest: &mut Ingest, options: &Options, one_group: bool) -> Result<()> {
    read_asking(ingest, options, one_group, &|_| Ok(Answer::Open))
}

/// The same, with someone to ask about a vanished folder whose project is unclear.
pub fn read_asking(ingest: &mut Ingest, options: &Options, one_group: bool, ask: Ask) -> Result<()> {
    let paths = chosen(&ingest.workspace.config, options)?;
    let survey = (!one_group).then(|| survey(ingest, &paths, ask)).transpose()?;
    read_surveyed(ingest, options, paths, survey.as_ref())
}

/// The transcripts that the options name, in the order in which they are read.
pub fn chosen(config: &Config, options: &Options) -> Result<Vec<PathBuf>> {
    let given = options.given.as_ref().or(options.path.as_ref()).map(|path| existing(Some(path))).transpose()?;
    require!(!options.share || config.graphiti.is_some(), "--share needs a server: set GRAPHITI_URL or give --url");
    let glob = options.project.as_deref().map(Glob::new).transpose();
    let glob = glob.map_err(|error| BadInput(format!("--project is no glob: {error}")))?;
    let glob = glob.map(|glob| glob.compile_matcher());
    let mut paths = files::find(config, given.as_deref(), &options.agent);
    let in_project = |path: &PathBuf| glob.as_ref().is_none_or(|glob| glob.is_match(files::project_name(path)));
    paths.retain(|path| in_project(path) && (options.include_sidechains || !session_id(path).starts_with(DELEGATED)));
    if options.max_sessions > 0 {
        paths.sort_by_cached_key(|path| std::cmp::Reverse((modified(path), path.clone())));
    }
    Ok(paths)
}

/// Finds the projects of the conversations that are not stored yet.
pub fn survey(ingest: &Ingest, paths: &[PathBuf], ask: Ask) -> Result<Survey> {
    Survey::of(ingest, &unknown(ingest, paths)?, ask)
}

fn unknown(ingest: &Ingest, paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut new = Vec::new();
    for path in paths {
        if ingest.writer.store.conversation(&session_id(path))?.is_none() {
            new.push(path.clone());
        }
    }
    Ok(new)
}

/// Without a survey, every conversation goes to the run's group.
pub fn read_surveyed(
    ingest: &mut Ingest,
    options: &Options,
    paths: Vec<PathBuf>,
    survey: Option<&Survey>,
) -> Result<()> {
    ingest.code_entities = options.keep_code_entities;
    let projects = survey.map(|survey| ingest.in_store(|writer| survey.settle(ingest, writer.store))).transpose()?;
    ingest.report.notices.extend(survey.iter().flat_map(|survey| &survey.unclear).map(ToString::to_string));
    ingest.progress.begin("Reading conversations", Some(paths.len() as u64));
    let (mut batch, mut size) = (Vec::new(), (0, 0));
    let new = if options.max_sessions > 0 { Vec::new() } else { unknown(ingest, &paths)? };
    let (readings, mut new) = (ahead::read(new.clone(), options.include_sidechains), new.into_iter().peekable());
    for path in paths {
        ingest.progress.advance(1);
        let ahead = new.next_if_eq(&path).and_then(|_| readings.recv().ok());
        if options.max_sessions > 0 && ingest.report.added + ingest.report.updated >= options.max_sessions {
            ingest.skip("beyond --max-sessions");
            continue;
        }
        match open(ingest, options, &path, projects.as_ref(), ahead) {
            Ok(Ok(mut session)) => {
                let records = &session.reading.records;
                size = (size.0 + records.len(), size.1 + records.iter().map(|record| record.text.len()).sum::<usize>());
                ingest.dropped("lines that are not JSON", session.reading.bad_lines);
                ingest.dropped("records of an unknown kind", session.reading.unknown);
                let after_moves = session.reading.split_off_moves();
                let (id, path, group) = (session.id.clone(), session.path.clone(), session.group.clone());
                batch.push(session);
                for reading in after_moves {
                    let moved_to = reading.folder.clone().filter(|_| projects.is_some());
                    batch.push(Session {
                        id: id.clone(),
                        path: path.clone(),
                        group: group.clone(),
                        moved_to,
                        reading,
                        checked: Checked::default(),
                    });
                }
            }
            Ok(Err(reason)) => ingest.skip(reason),
            Err(error) => ingest.fail(&path.to_string_lossy(), &error),
        }
        if ingest.is_full(size) || options.max_sessions > 0 {
            store(ingest, options, std::mem::take(&mut batch))?;
            size = (0, 0);
        }
    }
    store(ingest, options, batch)
}

/// A conversation to store, or why it is left.
fn open(
    ingest: &Ingest,
    options: &Options,
    path: &Path,
    projects: Option<&HashMap<PathBuf, Group>>,
    ahead: Option<Ahead>,
) -> Result<Result<Session, &'static str>> {
    let (store, id) = (ingest.writer.store, session_id(path));
    let environment = &ingest.workspace.config.environment;
    let mut live = Agent::ALL.iter().filter_map(|agent| environment.get(agent.traits().session_variable));
    if live.any(|live| id == live || path.ancestors().any(|folder| folder.ends_with(live))) {
        return Ok(Err("the live conversation"));
    }
    if modified(path).is_some_and(|at| at.is_within(i64::from(options.settle_minutes) * MINUTE)) {
        return Ok(Err("written to within --settle-minutes"));
    }
    let stored = capture::conversation_of(store, &ingest.group, &id)?;
    let known = store.conversation(&id)?.filter(|_| stored.is_some() && !ingest.from_scratch);
    let resume = known.as_ref().map(|known| (known.offset, known.tail.as_str()));
    let read = || Ahead {
        reading: transcript::read(path, resume, None, options.include_sidechains),
        checked: Checked::default(),
    };
    let Ahead { reading, checked } = ahead.filter(|_| resume.is_none()).unwrap_or_else(read);
    let mut reading = reading?.unwrap_or_default();
    let last_turn = reading
        .records
        .iter()
        .rev()
        .find_map(|record| record.moment)
        .map(Moment::time)
        .or(known.map(|known| known.last_turn));
    let least = if id.starts_with(DELEGATED) { 1 } else { options.min_user_turns };
    if stored.is_none() && reading.records.is_empty() {
        anyhow::ensure!(reading.bad_lines == 0 || reading.folder.is_some(), "no line of it is a transcript record");
        anyhow::ensure!(
            reading.unknown == 0,
            "it yields no turn, and has records of a kind that this version does not know: upgrade pbg"
        );
        return Ok(Err("no conversation in the file"));
    }
    if stored.is_none() && reading.records.iter().filter(|record| record.is_prompt()).count() < least {
        return Ok(Err("fewer prompts than --min-user-turns"));
    }
    if options.since.zip(last_turn).is_some_and(|(since, last)| last < since) {
        return Ok(Err("before --since"));
    }
    if let (None, Some(hash)) = (&reading.folder, &reading.folder_hash) {
        reading.folder = folder_with_hash(ingest, hash)?;
    }
    let group = match (projects, store.conversation(&id)?, &reading.folder) {
        (None, ..) => ingest.group.clone(),
        (_, Some(known), _) => known.group,
        (_, _, None) => reading.folder_hash.as_ref().map_or_else(Group::host, |hash| {
            Group::from_name(&format!("{}-{}", reading.agent, hash.chars().take(8).collect::<String>()))
        }),
        (Some(projects), _, Some(folder)) => match projects.get(folder) {
            Some(group) => group.clone(),
            None => ingest.in_store(|writer| project_of_past(writer.store, folder))?,
        },
    };
    if !store.is_in_reach(&group) {
        return Ok(Err("of another project, which only the user can ingest"));
    }
    if options.given.is_none() && options.path.is_none() && stored.is_none() && store.is_left_out(&group)? {
        return Ok(Err("of a project that setup was told to leave out"));
    }
    Ok(Ok(Session { id, path: path.to_owned(), group, moved_to: None, reading, checked }))
}

/// The known checkout, or the current folder, whose path has this SHA-256.
fn folder_with_hash(ingest: &Ingest, hash: &str) -> Result<Option<PathBuf>> {
    let roots = ingest.writer.store.claims()?.into_iter().map(|claim| claim.root);
    let mut known = roots.chain([ingest.workspace.config.place(None).folder]);
    Ok(known.find(|folder| text::sha256(dunce::simplified(folder).to_string_lossy().as_bytes()) == hash))
}

fn store(ingest: &mut Ingest, options: &Options, batch: Vec<Session>) -> Result<()> {
    let config = &ingest.workspace.config;
    let hooked = spool::sessions(&config.home);
    let one = |writer: &Writer, Session { id, path, group, moved_to, reading, checked }: Session| -> Result<Written> {
        let store = writer.store;
        let is_history = (store.conversation(&id)?.is_none() || moved_to.is_some()) && !hooked.contains(&id);
        let group = moved_to.as_ref().map_or(Ok(group), |folder| capture::move_to(store, &id, folder))?;
        let taking = Taking {
            held_in: None,
            session: &id,
            transcript: &path,
            group: &group,
            discard: moved_to.is_some() && store.is_left_out(&group)?,
            code_entities: options.keep_code_entities,
        };
        let written = match capture::take(&writer.knowing(checked), &taking, reading)? {
            Some(written) => written,
            None => match capture::conversation_of(store, &group, &id)? {
                Some(episode) => Written::Stored(Outcome::Unchanged, Box::new(episode)),
                None => {
                    Written::Skipped("its turns are stored under another conversation, or were paused or forgotten")
                }
            },
        };
        if let (Written::Stored(_, episode), Some(mut conversation)) = (&written, store.conversation(&id)?) {
            // An imported history costs no model call, not even if it is resumed one day.
            if is_history {
                (conversation.distilled, conversation.history, conversation.prompts) =
                    (episode.serials, episode.serials, 0);
                store.put_conversation(&conversation)?;
            }
            if let Some(destination) = config.destination(&episode.group).filter(|_| options.share) {
                outbox::send(writer.store, episode, &destination)?;
            }
        }
        Ok(written)
    };
    let written =
        ingest.in_store(|writer| batch.into_iter().map(|session| one(writer, session)).collect::<Result<Vec<_>>>())?;
    written.into_iter().for_each(|written| ingest.count(written));
    Ok(())
}

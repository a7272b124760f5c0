//! Works off the queue of jobs for a model, within the spending cap, and each on its own account.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;

use super::prompt::{self, Distillate};
use super::queue::{self, MAX_ATTEMPTS, backlog, work_of};
use super::slice::{self, Slice};
use super::spending::{Caller, estimate};
use super::work::{Text, Work};
use super::{keep, rules, tidy};
use crate::base::progress::Progress;
use crate::base::time::{DAY, MINUTE, Time};
use crate::config::{Config, Provider, failures};
use crate::lang::{redact, terms};
use crate::launch;
use crate::llm::{self, Distiller, Model};
use crate::memory::Writer;
use crate::memory::project::project_of;
use crate::store::{Job, Store, explain};

const AT_CAP: &str = "the daily cap on model use is reached: the rest waits for tomorrow, or for a higher \
    daily_calls or daily_tokens under [llm]";

const TOO_LARGE: &str =
    "a job needs more tokens than the whole daily cap: raise daily_tokens, or lower window_bytes, under [llm]";

/// Works off the queue, and returns what could not be done. `eager` ignores back-off.
/// `between` runs after each job, so that capture need not wait for a long queue.
pub fn run_jobs(
    config: &Config,
    store: &Store,
    eager: bool,
    progress: &dyn Progress,
    between: &mut dyn FnMut(),
) -> Result<Vec<String>> {
    let runner = Runner { config, store, eager, folder: config.place(None).folder };
    tide_over(config, store, false)?;
    let (mut jobs, parked) = backlog(config, store)?;
    jobs.retain(|job| eager || !job.tried.is_some_and(|tried| tried.is_within(MINUTE << (2 * job.attempts))));
    queue::put_in_order(&mut jobs);
    let mut problems: Vec<_> = parked.iter().filter(|_| eager).map(why_parked).collect();
    if jobs.is_empty() || Distiller::chosen(config)?.is_none() {
        return Ok(problems);
    }

    // Waiting is no failure, so only someone who asked for the work is told of it.
    let (mut waits, mut elsewhere) = (BTreeSet::new(), BTreeSet::new());
    let mut failures_in_a_row = 0;
    progress.begin("Distilling", Some(jobs.len() as u64));
    for mut job in jobs {
        match runner.run(&mut job) {
            Ok(Ran::Done) => failures_in_a_row = 0,
            Ok(Ran::TooLarge) => drop(waits.insert(TOO_LARGE)),
            Ok(Ran::AtCap) => {
                waits.insert(AT_CAP);
                break;
            }
            Ok(Ran::OnAnotherAccount(reason)) => {
                store.save_job(&Job { error: Some(reason.clone()), ..job })?;
                elsewhere.insert(reason);
            }
            Ok(Ran::Stopped) => break,
            Err(error) => {
                let cause = redact::clean(&explain(&error));
                (job.attempts, job.tried, job.error) = (job.attempts + 1, Some(Time::now()), Some(cause.clone()));
                store.save_job(&job)?;
                problems.push(format!("distilling: {cause}"));
                failures_in_a_row += 1;
                // Two in a row means that the provider is down, and more calls would only use up the cap.
                if failures_in_a_row == 2 {
                    break;
                }
            }
        }
        progress.advance(1);
        between();
    }
    progress.end();
    elsewhere.iter().for_each(|reason| progress.say(&format!("Note: {reason}.")));
    problems.extend(waits.into_iter().filter(|_| eager).map(String::from));
    Ok(problems)
}

/// Has the rules read each conversation for which no model is in sight, and ends the jobs that are past the bound.
pub fn tide_over(config: &Config, store: &Store, is_last_chance: bool) -> Result<()> {
    let jobs = if config.settings.llm.provider == Provider::Off { Vec::new() } else { store.jobs()? };
    let past_the_bound = queue::past_the_bound(&jobs);
    for job in jobs {
        let Some(work) = work_of(&job).filter(|work| work.distilling.is_some()) else { continue };
        let is_over = past_the_bound.contains(&job.number);
        let is_overdue = is_last_chance || job.attempts >= MAX_ATTEMPTS || work.queued.plus(DAY) < Time::now();
        if !is_over && (work.has_stopgap || !is_overdue) {
            continue;
        }
        let writer = Writer::new(store)?;
        store.transaction(|| {
            let slices = if work.has_stopgap { Vec::new() } else { Slice::all(&writer, &work, usize::MAX)? };
            for slice in &slices {
                keep::keep(config, &writer, &work, slice, rules::propose(slice))?;
            }
            if let Some(slice) = slices.last().filter(|_| is_last_chance) {
                keep::hand_off(&writer, &work, slice, None)?;
            }
            if is_over {
                return store.finish_job(&job);
            }
            let work = serde_json::to_string(&Work { has_stopgap: true, ..work.clone() })?;
            store.save_job(&Job { work, error: job.error.clone(), ..job })
        })?;
    }
    Ok(())
}

fn why_parked(job: &Job) -> String {
    let cause = job.error.as_deref().unwrap_or("it failed");
    format!("job {} is parked ({cause}): run `pbg sync --retry` or `pbg sync --drop-parked`", job.number)
}

enum Ran {
    Done,
    AtCap,
    /// It would pass the cap on any day.
    TooLarge,
    OnAnotherAccount(String),
    /// A command such as `restore` waits for the worker.
    Stopped,
}

struct Runner<'a> {
    config: &'a Config,
    store: &'a Store,
    eager: bool,
    /// Where this process is working.
    folder: PathBuf,
}

impl Runner<'_> {
    /// Each slice is committed with the job's new position, so none is paid for twice.
    fn run(&self, job: &mut Job) -> Result<Ran> {
        let Self { config, store, eager, .. } = *self;
        let mut work: Work = serde_json::from_str(&job.work)?;
        let Some(distiller) = self.distiller_for(&work)? else { return Ok(Ran::Stopped) };
        if !self.may_send(&work, &distiller)? {
            return Ok(Ran::OnAnotherAccount(format!(
                "some of {0} waits to be distilled on the endpoint and account of its own conversation. The next \
                 conversation there does it, or `pbg sync --retry` in {0} does it on that terminal's account",
                work.group
            )));
        }
        let window = llm::window(config);
        loop {
            if !eager && launch::is_awaited(config) {
                return Ok(Ran::Stopped);
            }
            let slices = Slice::all(&Writer::new(store)?, &work, window)?;
            let Some(slice) = slices.first() else { return store.finish_job(job).map(|()| Ran::Done) };
            let Distillate { proposals, handoff, said_again } = match self.propose(&work, &distiller, slice)? {
                Ok(distillate) => distillate,
                Err(held_back) => return Ok(held_back),
            };
            // The model took its time, in which something may have been forgotten or erased.
            let writer = Writer::new(store)?;
            store.transaction(|| {
                keep::note_misses(config, store, slice, &said_again)?;
                let kept = keep::keep(config, &writer, &work, slice, proposals)?;
                if handoff.is_some() || slices.len() == 1 {
                    keep::hand_off(&writer, &work, slice, handoff)?;
                }
                if slices.len() == 1 {
                    return store.finish_job(job);
                }
                if let (Text::Stored { after, .. }, Some(last)) = (&mut work.text, slice.passages.last()) {
                    *after = last.serial;
                }
                if let Some(distilling) = &mut work.distilling {
                    distilling.limit -= kept;
                }
                store.save_job(&Job { work: serde_json::to_string(&work)?, error: job.error.clone(), ..*job })
            })?;
            if slices.len() == 1 {
                self.tidy_after(&work, &distiller);
                return Ok(Ran::Done);
            }
            job.work = serde_json::to_string(&work)?;
        }
    }

    fn distiller_for(&self, work: &Work) -> Result<Option<Distiller>> {
        match (&work.distilling, &work.account) {
            (Some(_), Some(account)) => Distiller::for_agent(self.config, account.agent),
            _ => Distiller::chosen(self.config),
        }
    }

    fn may_send(&self, work: &Work, distiller: &Distiller) -> Result<bool> {
        Ok(match (distiller, &work.account) {
            (Distiller::Rules, _) => true,
            (_, Some(account)) if account.is_known() => account.is_at_hand(self.config, distiller.provider()),
            _ => project_of(self.store, &self.config.place(None))?.group == work.group,
        })
    }

    /// The inner error says how the call would pass the cap.
    fn propose(&self, work: &Work, distiller: &Distiller, slice: &Slice) -> Result<Result<Distillate, Ran>> {
        let Self { config, store, .. } = *self;
        let model = match distiller {
            _ if !is_worth_a_call(slice) => return Ok(Ok(Distillate::default())),
            Distiller::Rules => {
                return Ok(Ok(Distillate { proposals: rules::propose(slice), ..Distillate::default() }));
            }
            Distiller::Model(model) => model,
        };
        let prompt = prompt::build(&config.settings.extraction, slice, &keep::known_memories(config, store, slice)?);
        let (estimate, llm) = (estimate(&prompt), &config.settings.llm);
        if estimate > llm.daily_tokens && llm.daily_tokens > 0 {
            return Ok(Err(Ran::TooLarge));
        }
        match self.caller(work, model).ask(&prompt, work.is_unattended)? {
            Some(answer) => prompt::distillate(&answer).map(Ok),
            None => Ok(Err(Ran::AtCap)),
        }
    }

    fn caller<'a>(&'a self, work: &'a Work, model: &'a Model) -> Caller<'a> {
        let Self { config, store, .. } = *self;
        let folder = work.account.as_ref().map_or(&*self.folder, |account| account.working_folder(config));
        Caller { config, store, model, folder }
    }

    /// The brief's daily call follows a conversation of its project, so that it goes to an account which that has used.
    fn tidy_after(&self, work: &Work, distiller: &Distiller) {
        let (Distiller::Model(model), true) = (distiller, work.distilling.is_some() && !work.is_unattended) else {
            return;
        };
        if let Err(error) = tidy::if_due(&self.caller(work, model), &work.group) {
            failures::log(&self.config.home, "brief", &redact::clean(&explain(&error)));
        }
    }
}

/// Small talk is worth none.
pub(super) fn is_worth_a_call(slice: &Slice) -> bool {
    let words = slice.passages.iter().flat_map(|passage| terms::asked(passage.prose()));
    let telling: foldhash::HashSet<_> = words.filter(|term| !terms::is_everyday(term)).collect();
    (slice.limit > 0 || slice.hands_off)
        && (telling.len() >= if slice.distilling { slice::FEWEST_TERMS } else { 2 }
            || slice.passages.iter().any(slice::is_users_statement)
            || !rules::propose(slice).is_empty())
}

//! The queue of jobs for a model: what goes in, in which order it is worked off, and its bound.

use anyhow::Result;

use super::work::{Text, Work};
use crate::base::time::{DAY, Time};
use crate::config::{Config, Provider};
use crate::llm::Account;
use crate::memory::project::project_of;
use crate::model::{Episode, Group, Role};
use crate::store::{Job, Store};

/// After this many failures a job is parked until the user asks for it again.
pub const MAX_ATTEMPTS: u32 = 5;

/// How long a conversation waits for a model, and how many do. The rest keep what the rules make of them.
const LONGEST_WAIT: i64 = 30 * DAY;
const MOST_WAITING: usize = 500;

pub fn queue(config: &Config, store: &Store, work: &Work) -> Result<()> {
    let work = serde_json::to_string(work)?;
    if config.settings.llm.provider == Provider::Off { Ok(()) } else { store.add_job(&work) }
}

/// The account for a job that the user asks for at a terminal: their own, with the settings of the episode's project.
pub fn account_for(config: &Config, store: &Store, episode: &Episode) -> Result<Account> {
    let claim = store.claims()?.into_iter().find(|claim| claim.group == episode.group && claim.root.is_dir());
    let folder = claim.map_or_else(|| config.home.root().to_owned(), |claim| claim.root);
    // Variables that are set within one project say nothing of where another's conversations were held.
    let here = project_of(store, &config.place(None))?.group;
    let is_elsewhere = episode.role == Role::Conversation && here != episode.group && here != Group::host();
    let names_a_server = matches!(config.settings.llm.provider, Provider::Anthropic | Provider::OpenAiCompatible);
    if is_elsewhere && !names_a_server && Account::is_chosen_by_variables(config) {
        return Ok(Account::unknown(episode.agent(), &folder));
    }
    Ok(Account::held_in(config, episode.agent(), &folder))
}

/// The jobs that wait, and those that are parked. With the distiller off there are none.
pub fn backlog(config: &Config, store: &Store) -> Result<(Vec<Job>, Vec<Job>)> {
    let jobs = if config.settings.llm.provider == Provider::Off { Vec::new() } else { store.jobs()? };
    Ok(jobs.into_iter().partition(|job| job.attempts < MAX_ATTEMPTS))
}

/// `None` if it cannot be read. Such a job fails when it runs.
pub fn work_of(job: &Job) -> Option<Work> {
    serde_json::from_str(&job.work).ok()
}

/// Puts the user's own conversations first, and within each kind what has failed last.
pub fn put_in_order(jobs: &mut [Job]) {
    jobs.sort_by_cached_key(|job| (work_of(job).is_some_and(|work| work.is_unattended), job.attempts));
}

/// The numbers of the conversations' jobs that are past the bound: the unattended before the user's, the oldest first.
pub fn past_the_bound(jobs: &[Job]) -> Vec<i64> {
    let mut waiting: Vec<_> = jobs.iter().filter_map(|job| Some((job.number, work_of(job)?))).collect();
    waiting.retain(|(_, work)| work.distilling.is_some());
    waiting.sort_by_key(|(number, work)| (work.is_unattended, -number));
    let is_past = |nth: usize, work: &Work| nth >= MOST_WAITING || work.queued.plus(LONGEST_WAIT) < Time::now();
    waiting.iter().enumerate().filter(|(nth, (_, work))| is_past(*nth, work)).map(|(_, (number, _))| *number).collect()
}

/// Gives the parked jobs another try, or drops them. Their text stays searchable either way.
pub fn unpark(config: &Config, store: &Store, retry: bool) -> Result<()> {
    if retry {
        take_over_own_jobs(config, store)?;
    }
    for job in backlog(config, store)?.1 {
        if retry {
            store.save_job(&Job { attempts: 0, tried: None, error: None, ..job })?;
            continue;
        }
        // `pbg extract` may be asked for it again.
        if let Some(Work { text: Text::Stored { episode, after, .. }, distilling: None, .. }) = work_of(&job) {
            store.unmark_extracted(episode, after)?;
        }
        store.finish_job(&job)?;
    }
    Ok(())
}

/// The user's word that this project's jobs may run on the account of this terminal.
fn take_over_own_jobs(config: &Config, store: &Store) -> Result<()> {
    let place = config.place(None);
    let project = project_of(store, &place)?.group;
    for job in store.jobs()? {
        let Some(mut work) = work_of(&job).filter(|work| work.group == project) else { continue };
        let Some(Account { agent, folder, .. }) = work.account else { continue };
        work.account = Some(Account::held_in(config, agent, if folder.is_dir() { &folder } else { &place.folder }));
        store.save_job(&Job { work: serde_json::to_string(&work)?, ..job })?;
    }
    Ok(())
}

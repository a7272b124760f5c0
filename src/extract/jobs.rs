//! Works off the queue of jobs for a model, within the spending cap.

use anyhow::Result;

use super::prompt::{self, Distillate};
use super::slice::{self, Slice};
use super::work::{Text, Work};
use super::{keep, rules};
use crate::base::progress::Progress;
use crate::base::time::{MINUTE, Time};
use crate::config::{Config, Provider};
use crate::lang::{redact, terms};
use crate::llm::{self, Distiller};
use crate::memory::Writer;
use crate::store::{Job, Store, explain};

/// After this many failures a job is parked until the user asks for it again.
pub const MAX_ATTEMPTS: u32 = 5;

/// What an answer is reckoned at before its real size is known.
const USUAL_ANSWER_TOKENS: usize = 600;

pub fn queue(config: &Config, store: &Store, work: &Work) -> Result<()> {
    let work = serde_json::to_string(work)?;
    if config.settings.llm.provider == Provider::Off { Ok(()) } else { store.add_job(&work) }
}

/// The jobs that wait, and those that are parked. With the distiller off there are none.
pub fn backlog(config: &Config, store: &Store) -> Result<(Vec<Job>, Vec<Job>)> {
    let jobs = if config.settings.llm.provider == Provider::Off { Vec::new() } else { store.jobs()? };
    Ok(jobs.into_iter().partition(|job| job.attempts < MAX_ATTEMPTS))
}

/// Gives the parked jobs another try, or drops them. Their text stays searchable either way.
pub fn unpark(config: &Config, store: &Store, retry: bool) -> Result<()> {
    let again = |job: Job| store.save_job(&Job { attempts: 0, tried: None, error: None, ..job });
    let give_up = |job: Job| {
        // `pbg extract` may be asked for it again.
        if let Ok(Work { text: Text::Stored { episode, after, .. }, distilling: None, .. }) =
            serde_json::from_str(&job.work)
        {
            store.unmark_extracted(episode, after)?;
        }
        store.finish_job(&job)
    };
    backlog(config, store)?.1.into_iter().try_for_each(|job| if retry { again(job) } else { give_up(job) })
}

/// Works off the queue, and returns what could not be done. `eager` ignores back-off.
/// `between` runs after each job, so that capture need not wait for a long queue.
pub fn run_jobs(
    config: &Config,
    store: &Store,
    eager: bool,
    progress: &dyn Progress,
    between: &mut dyn FnMut(),
) -> Result<Vec<String>> {
    let (mut jobs, set_aside) = backlog(config, store)?;
    let parked = |job: &Job| {
        format!(
            "job {} is parked ({}): run `pbg sync --retry` or `pbg sync --drop-parked`",
            job.number,
            job.error.as_deref().unwrap_or("it failed")
        )
    };
    jobs.retain(|job| eager || !job.tried.is_some_and(|tried| tried.is_within(MINUTE << (2 * job.attempts))));
    jobs.sort_by_key(|job| job.attempts);
    let mut problems: Vec<_> = set_aside.iter().filter(|_| eager).map(parked).collect();
    if jobs.is_empty() {
        return Ok(problems);
    }
    let Some(distiller) = Distiller::chosen(config)? else { return Ok(Vec::new()) };
    let mut failures_in_a_row = 0;
    progress.begin("Distilling", Some(jobs.len() as u64));
    for mut job in jobs {
        match run(config, store, &distiller, &mut job) {
            Ok(Ran::Done) => failures_in_a_row = 0,
            Ok(Ran::TooLarge) => {
                let notice = "a job needs more tokens than the whole daily cap: \
                    raise daily_tokens, or lower window_bytes, under [llm]";
                problems.extend(eager.then(|| notice.to_owned()));
            }
            Ok(Ran::AtCap) => {
                // Waiting is the cap doing its job, so only someone who asked for the work is told.
                let notice = "the daily cap on model use is reached: the rest waits for tomorrow, or for a higher \
                    daily_calls or daily_tokens under [llm]";
                if eager {
                    problems.push(notice.to_owned());
                }
                break;
            }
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
    Ok(problems)
}

enum Ran {
    Done,
    AtCap,
    /// It would pass the cap on any day.
    TooLarge,
}

/// Each slice is committed with the job's new position, so none is paid for twice.
fn run(config: &Config, store: &Store, distiller: &Distiller, job: &mut Job) -> Result<Ran> {
    let mut work: Work = serde_json::from_str(&job.work)?;
    let window = llm::window(config);
    loop {
        let writer = Writer::new(store)?;
        let slices = Slice::all(&writer, &work, window)?;
        let Some(slice) = slices.first() else { return store.finish_job(job).map(|()| Ran::Done) };
        let Distillate { proposals, handoff } = match propose(config, store, distiller, slice)? {
            Ok(distillate) => distillate,
            Err(held_back) => return Ok(held_back),
        };
        // The model took its time, in which something may have been forgotten or erased.
        let writer = Writer::new(store)?;
        store.transaction(|| {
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
            return Ok(Ran::Done);
        }
        job.work = serde_json::to_string(&work)?;
    }
}

/// The inner error says how the call would pass the cap.
fn propose(config: &Config, store: &Store, distiller: &Distiller, slice: &Slice) -> Result<Result<Distillate, Ran>> {
    let model = match distiller {
        _ if !is_worth_a_call(slice) => return Ok(Ok(Distillate::default())),
        Distiller::Rules => return Ok(Ok(Distillate { proposals: rules::propose(slice), handoff: None })),
        Distiller::Model(model) => model,
    };
    let prompt = prompt::build(&config.settings.extraction, slice, &keep::known_memories(config, store, slice)?);
    let (estimate, llm) = (estimate(&prompt), &config.settings.llm);
    let spent = store.spent_on(Time::midnight(Time::now().date()))?;
    if spent.calls >= llm.daily_calls || spent.tokens + estimate > llm.daily_tokens {
        return Ok(Err(if estimate > llm.daily_tokens && llm.daily_tokens > 0 { Ran::TooLarge } else { Ran::AtCap }));
    }
    let call = store.book_call(model.provider().as_str(), estimate)?;
    let reply = model.ask(config, &prompt)?;
    store.correct_call(call, reply.tokens.unwrap_or(estimate))?;
    prompt::distillate(&reply.answer?).map(Ok)
}

pub(super) fn estimate(prompt: &llm::Prompt) -> usize {
    prompt.estimated_tokens() + USUAL_ANSWER_TOKENS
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

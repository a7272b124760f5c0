//! One exchange: takes in what the others wrote, sends what is new here, and keeps the target small.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use serde::Serialize;

use super::file::{self, Key};
use super::git::Mirror;
use super::ledger::{Cause, Ledger};
use super::record::{FORMAT, Header, Machine};
use super::state::{self, Pairing, State, Target};
use super::target::{Survey, Taken};
use super::{receive, send};
use crate::base::files;
use crate::base::progress::Progress;
use crate::base::time::{DAY, MINUTE, Moment, Time};
use crate::config::Config;
use crate::launch;
use crate::store::{Store, explain};

/// While a conversation goes on, its turns are sent this often.
const INTERVAL: i64 = 5 * MINUTE;

/// How often a push that another machine has beaten is tried.
const TRIES: usize = 5;

/// The files are replaced by one once the others outweigh the largest by this many bytes, or are too many. A large
/// store may have one more for each `BYTES_FOR_A_FILE`, since writing it anew costs more.
const SLACK: u64 = 64 << 10;
const BYTES_FOR_A_FILE: u64 = 32 << 10;
const FILES: std::ops::RangeInclusive<u64> = 24..=400;

/// How many names of files that were replaced earlier are handed on, for a machine that was away.
const REMEMBERED_NAMES: usize = 1000;

/// A machine that has been silent this long is no longer listed.
const SILENCE: i64 = 90 * DAY;

#[derive(Default, Serialize)]
pub struct Report {
    /// How many memories came, changed or went here.
    pub received: usize,
    /// How many records were written.
    pub sent: usize,
    pub notices: Vec<String>,
    pub problems: Vec<String>,
}

struct Exchange<'a> {
    ledger: Ledger<'a>,
    pairing: &'a Pairing,
    key: Key,
    state: State,
    report: Report,
    progress: &'a dyn Progress,
}

/// Whether a worker in the background should exchange now.
pub fn is_due(config: &Config, store: &Store) -> Result<bool> {
    if !config.home.pairing().exists() {
        return Ok(false);
    }
    let last = store.pairing::<State>()?.and_then(|state| state.exchanged);
    Ok(launch::take_wish_to_exchange(config) || last.is_none_or(|at| !at.is_within(INTERVAL)))
}

/// `None` if this machine is not paired. The caller holds the worker's lock. A failure loses nothing.
pub fn exchange(config: &Config, store: &Store, progress: &dyn Progress) -> Result<Option<Report>> {
    let Some(mut pairing) = Pairing::of(config)? else { return Ok(None) };
    let mut report = Report::default();
    if pairing.birthmark != state::birthmark(config) {
        (pairing.machine, pairing.birthmark) = (file::random_id()?, state::birthmark(config));
        pairing.save(config)?;
        report
            .notices
            .push("this home was copied or moved, so it goes on as a machine of its own. Nothing is lost".into());
    }
    let mut state: State = store.pairing()?.unwrap_or_default();
    if state.terms != pairing.terms(config)? {
        state.terms = pairing.terms(config)?;
        store.transaction(|| store.put_pairing(&state).and_then(|()| store.touch_all()))?;
    }
    let mut exchange = Exchange {
        ledger: Ledger { config, store },
        key: Key::parse(&pairing.key)?,
        pairing: &pairing,
        state,
        report,
        progress,
    };
    match exchange.run() {
        Ok(()) => exchange.state.exchanged = Some(Time::now()),
        Err(error) => exchange.report.problems.push(format!("{}. Nothing is lost: pbg tries again", explain(&error))),
    }
    progress.end();
    let Exchange { state, report, .. } = exchange;
    store.put_pairing(&State { notices: report.notices.clone(), problems: report.problems.clone(), ..state })?;
    Ok(Some(report))
}

impl Exchange<'_> {
    fn run(&mut self) -> Result<()> {
        let said_before = self.report.notices.len();
        for _ in 0..TRIES {
            self.report.notices.truncate(said_before);
            self.report.problems.clear();
            let is_done = match &self.pairing.target {
                Target::Folder(folder) => self.try_in(folder, None)?,
                Target::Git(url) => {
                    let mirror = Mirror::fetch(self.ledger.config, url)?;
                    self.try_in(&mirror.folder, Some(&mirror))?
                }
            };
            if is_done {
                return Ok(());
            }
        }
        bail!("other machines kept pushing at the same moment")
    }

    /// False if another machine has pushed meanwhile.
    fn try_in(&mut self, folder: &Path, mirror: Option<&Mirror>) -> Result<bool> {
        let store = self.ledger.store;
        let mut survey = Survey::of(store, &self.key, folder)?;
        self.ledger.catch_up(Cause::Own)?;
        let mut needless = self.receive(folder, &mut survey)?;
        self.explain(&survey, &needless);

        let replaces = Self::worth_replacing(&survey);
        let own = self.state.machines.get(&self.pairing.machine);
        let has_news = store.count_unexchanged()? > 0 || own.is_none_or(|own| !own.heard.is_within(DAY));
        let written = (has_news || replaces.is_some()).then(|| self.write(folder, replaces.clone())).transpose()?;
        if let Some(replaces) = &replaces {
            // A suspect file goes even if it is withheld. A machine that has the rest of it misses it, and writes that anew.
            let is_replaced = |(name, taken): &(&String, &Taken)| {
                taken.is_suspect || replaces.contains(&taken.name) || replaces.contains(name)
            };
            needless.extend(survey.taken.iter().chain(&survey.lost).filter(is_replaced).map(|(name, _)| name.clone()));
        }
        needless.iter().try_for_each(|name| files::remove(&folder.join(name)))?;
        if let Some(mirror) = mirror.filter(|_| written.is_some() || !needless.is_empty())
            && !mirror.push(true)?
        {
            return Ok(false);
        }

        let healed = survey.lost.keys().filter(|_| replaces.is_some());
        let gone: Vec<_> = needless.iter().chain(healed).collect();
        if written.is_some() || !gone.is_empty() {
            store.transaction(|| {
                gone.iter().try_for_each(|name| store.drop_paired_file(name))?;
                written.map_or(Ok(()), |(path, header, records)| self.note_written(&path, header, records))
            })?;
        }
        mirror.filter(|_| !gone.is_empty()).map_or(Ok(()), Mirror::prune)?;
        Ok(true)
    }

    /// Takes in the files that are new, and returns the names of those that others have replaced.
    fn receive(&mut self, folder: &Path, survey: &mut Survey) -> Result<Vec<String>> {
        let store = self.ledger.store;
        let (mut replaced, mut needless) = (survey.replaced(), Vec::new());
        let has_news = !survey.fresh.is_empty();
        self.progress.begin("Exchanging", Some(survey.fresh.len() as u64));
        for (name, header) in std::mem::take(&mut survey.fresh) {
            self.progress.advance(1);
            if replaced.contains(&header.name) {
                needless.push(name);
                continue;
            }
            let path = folder.join(&name);
            let outcome =
                match self.key.records(&path).and_then(|records| receive::take_in(self.ledger, &header, records)) {
                    Ok(outcome) => outcome,
                    Err(error) => {
                        self.report.problems.push(format!("{name} could not be taken in: {}", explain(&error)));
                        continue;
                    }
                };
            self.report.received += outcome.memories;
            self.hear(&header);
            let taken = Taken::of(&path, &header, outcome.is_withheld);
            store.put_paired_file(&name, &taken, outcome.is_suspect)?;
            replaced.extend(header.replaces);
            survey.taken.insert(name, taken);
        }
        if has_news {
            store.save_exclusions(&self.ledger.config.home)?;
        }
        for (name, _, is_suspect) in store.paired_files::<serde::de::IgnoredAny>()? {
            survey.taken.entry(name).and_modify(|taken| taken.is_suspect = is_suspect);
        }
        for known in [&mut survey.taken, &mut survey.lost] {
            needless.extend(known.extract_if(.., |_, taken| replaced.contains(&taken.name)).map(|(name, _)| name));
        }
        needless.extend(survey.flawed.iter().map(|(name, _)| name).filter(|name| replaced.contains(*name)).cloned());
        Ok(needless)
    }

    fn hear(&mut self, header: &Header) {
        for (id, machine) in header.machines.iter().filter(|(id, _)| **id != self.pairing.machine) {
            if self.state.machines.get(id).is_none_or(|known| known.heard <= machine.heard) {
                self.state.machines.insert(id.clone(), machine.clone());
            }
        }
        self.state.machines.retain(|id, machine| *id == header.machine || Time::now().since(machine.heard) < SILENCE);
    }

    fn explain(&mut self, survey: &Survey, needless: &[String]) {
        let mut flawed: Vec<_> = survey.flawed.iter().filter(|(name, _)| !needless.contains(name)).collect();
        flawed.sort_by_key(|(_, flaw)| *flaw as u8);
        for alike in flawed.chunk_by(|a, b| a.1 == b.1) {
            let (name, flaw) = alike[0];
            let others = if alike.len() > 1 { format!(", like {} more,", alike.len() - 1) } else { String::new() };
            let said = if flaw.is_a_problem() { &mut self.report.problems } else { &mut self.report.notices };
            said.push(format!("{name}{others} {}", flaw.explained()));
        }
        if let Some((name, _)) = survey.taken.iter().find(|(name, taken)| **name != taken.name) {
            self.report.notices.push(format!(
                "{name} is a sync tool's conflicted copy. It was read like the others, and goes with them"
            ));
        }
    }

    /// If everything is to be written anew, the names of the files that this replaces.
    fn worth_replacing(survey: &Survey) -> Option<Vec<String>> {
        let whole: Vec<_> = survey.taken.values().filter(|taken| !taken.is_withheld).collect();
        let largest = whole.iter().map(|taken| taken.bytes).max().unwrap_or(0);
        let is_bloated = whole.iter().map(|taken| taken.bytes).sum::<u64>() > 2 * largest + SLACK
            || whole.len() as u64 > (largest / BYTES_FOR_A_FILE).clamp(*FILES.start(), *FILES.end());
        let has_lost = !survey.lost.is_empty() && !survey.is_arriving;
        if !is_bloated && !has_lost && !survey.taken.values().any(|taken| taken.is_suspect) {
            return None;
        }
        let all = || whole.iter().copied().chain(survey.lost.values().filter(|taken| !taken.is_withheld));
        let mut names: Vec<_> = all().map(|taken| taken.name.clone()).collect();
        let earlier: Vec<_> = all().flat_map(|taken| &taken.replaces).take(REMEMBERED_NAMES).cloned().collect();
        names.extend(earlier);
        let mut seen = foldhash::HashSet::default();
        names.retain(|name| seen.insert(name.clone()));
        Some(names)
    }

    /// Writes what is unsent, or everything if it `replaces` other files. Returns how many records that is too.
    fn write(&self, folder: &Path, replaces: Option<Vec<String>>) -> Result<(PathBuf, Header, usize)> {
        let mut machines = self.state.machines.clone();
        machines.insert(self.pairing.machine.clone(), Machine { name: state::machine_name(), heard: Time::now() });
        let everything = replaces.is_some();
        let header = Header {
            format: FORMAT,
            name: file::new_name()?,
            machine: self.pairing.machine.clone(),
            written: Moment::now(),
            machines,
            origins: send::origins(self.ledger)?,
            replaces: replaces.unwrap_or_default(),
        };
        let (path, mut count) = (folder.join(&header.name), 0);
        self.key.write(&path, &header, |put| {
            send::records(self.ledger, everything, &mut |record| {
                count += 1;
                put(record)
            })
        })?;
        Ok((path, header, count))
    }

    fn note_written(&mut self, path: &Path, header: Header, records: usize) -> Result<()> {
        let store = self.ledger.store;
        // Something may have been removed while the file was being written.
        store.put_paired_file(&header.name, &Taken::of(path, &header, false), store.has_touched_removals()?)?;
        self.report.sent += records;
        self.state.machines = header.machines;
        store.note_sent()
    }
}

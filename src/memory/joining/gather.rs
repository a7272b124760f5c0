//! Joins the sites whose evidence is clear, and asks about the others.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use anyhow::Result;
use foldhash::HashMap;
use serde::Serialize;

use super::evidence::{Verdict, judge};
use super::site::{Footing, Site};

const MOST_CANDIDATES: usize = 4;

/// A vanished folder that may belong to another project.
#[derive(Serialize)]
pub struct Doubt {
    pub folder: PathBuf,
    pub conversations: usize,
    /// The likeliest first.
    pub candidates: Vec<Candidate>,
}

#[derive(Serialize)]
pub struct Candidate {
    pub name: String,
    pub folder: PathBuf,
    pub evidence: String,
}

pub enum Answer {
    /// To the candidate at this place in the list.
    Join(usize),
    Apart,
    /// Nobody was there to say.
    Open,
}

pub type Ask<'a> = &'a dyn Fn(&Doubt) -> Result<Answer>;

struct Gathering<'a> {
    /// A site can join only one that comes before it. One that has joined leaves `None`.
    sites: Vec<Option<Site>>,
    /// The places of the sites that had each clue at first.
    holders: HashMap<String, Vec<usize>>,
    /// The place of the site that each has joined, or else its own.
    homes: Vec<usize>,
    user_home: &'a Path,
}

/// The sites that are left, and the doubts that stayed open.
pub fn gather(mut sites: Vec<Site>, user_home: &Path, ask: Ask) -> Result<(Vec<Site>, Vec<Doubt>)> {
    sites.sort_by_cached_key(|site| {
        let nested = site.folders.iter().all(|folder| folder.nest.is_some());
        Reverse((site.footing, !nested, site.traces.on_trunk, site.conversations))
    });
    // A folder must come before those inside it, however little was said in it.
    let mut places: Vec<_> = sites.iter().map(|site| site.place().to_string_lossy().into_owned()).collect();
    for at in sites.partition_point(|site| site.footing == Footing::Fixed)..sites.len() {
        let holds = |other: &usize| {
            places[at].starts_with(&places[*other])
                && sites[*other].traces.is_in_git()
                && Path::new(&places[at]).starts_with(&places[*other])
        };
        if let Some(later) = (at + 1..sites.len()).find(holds) {
            sites[at..=later].rotate_right(1);
            places[at..=later].rotate_right(1);
        }
    }
    let mut holders = HashMap::<String, Vec<usize>>::default();
    for (at, site) in sites.iter().enumerate() {
        site.clues().for_each(|clue| holders.entry(clue.to_owned()).or_default().push(at));
    }
    let homes = (0..sites.len()).collect();
    let mut all = Gathering { sites: sites.into_iter().map(Some).collect(), holders, homes, user_home };
    all.join_the_sure();
    let (mut open, mut has_joined) = (Vec::new(), false);
    for at in 0..all.sites.len() {
        let Some((doubt, places)) = all.doubt(at) else { continue };
        match ask(&doubt)? {
            Answer::Join(nth) => {
                all.join(at, places[nth]);
                all.join_the_sure();
                has_joined = true;
            }
            Answer::Apart => all.sites[at].iter_mut().for_each(|site| site.kept_apart = true),
            Answer::Open => open.push(doubt),
        }
    }
    if has_joined {
        open = (0..all.sites.len()).filter_map(|at| all.doubt(at)).map(|(doubt, _)| doubt).collect();
    }
    let mut sites: Vec<_> = all.sites.into_iter().flatten().collect();
    // Of several with one name, the largest gets it.
    sites.sort_by_key(|site| Reverse(site.conversations));
    Ok((sites, open))
}

impl Gathering<'_> {
    /// The likeliest first.
    fn verdicts(&self, at: usize) -> Vec<(usize, Verdict)> {
        let loose = self.sites[at].as_ref().filter(|site| site.footing == Footing::Loose && !site.kept_apart);
        let Some(gone) = loose else { return Vec::new() };
        let above = gone.folders.iter().flat_map(|folder| folder.path.ancestors()).filter_map(Path::to_str);
        let clues: foldhash::HashSet<_> = gone.clues().chain(above).collect();
        let holders = clues.into_iter().filter_map(|clue| self.holders.get(clue)).flatten();
        let mut related: Vec<_> = holders.map(|holder| self.home_of(*holder)).filter(|to| *to < at).collect();
        related.sort_unstable();
        related.dedup();
        let verdict = |to: usize| Some((to, judge(gone, self.sites[to].as_ref()?, self.user_home)?));
        let mut verdicts: Vec<_> = related.into_iter().filter_map(verdict).collect();
        verdicts.sort_by_key(|(_, verdict)| Reverse((verdict.sure, verdict.weight)));
        verdicts
    }

    fn home_of(&self, mut at: usize) -> usize {
        while self.homes[at] != at {
            at = self.homes[at];
        }
        at
    }

    /// When the evidence fits two projects, only history that it shares with one alone can decide.
    fn sure_home(&self, at: usize, by_path: bool) -> Option<usize> {
        let mut verdicts = self.verdicts(at);
        let is_nested = self.sites[at].as_ref()?.folders.iter().all(|folder| folder.nest.is_some());
        if by_path || (is_nested && verdicts.iter().any(|(_, verdict)| verdict.by_path)) {
            verdicts.retain(|(_, verdict)| verdict.by_path);
        }
        let (siblings, mut others): (Vec<_>, Vec<_>) =
            verdicts.into_iter().filter(|(_, verdict)| verdict.sure).partition(|(_, one)| one.is_sibling);
        if others.is_empty() {
            return siblings.first().map(|(to, _)| *to);
        }
        if others.len() > 1 {
            others.retain(|(_, verdict)| verdict.shares_history);
        }
        (others.len() == 1).then(|| others[0].0)
    }

    /// Each join pools two sites' evidence, which may settle a third. Those with related paths go first, so that
    /// one stray worktree cannot draw all its fellows after it.
    fn join_the_sure(&mut self) {
        while self.pass(true) || self.pass(false) {}
    }

    fn pass(&mut self, by_path: bool) -> bool {
        let mut joined = false;
        for at in 0..self.sites.len() {
            if let Some(to) = self.sure_home(at, by_path) {
                self.join(at, to);
                joined = true;
            }
        }
        joined
    }

    fn join(&mut self, at: usize, to: usize) {
        if let (Some(gone), Some(project)) = (self.sites[at].take(), &mut self.sites[to]) {
            project.absorb(gone);
            self.homes[at] = to;
        }
    }

    /// With the place of each candidate among the sites.
    fn doubt(&self, at: usize) -> Option<(Doubt, Vec<usize>)> {
        let candidate = |(to, verdict): (usize, Verdict)| {
            let site = self.sites[to].as_ref()?;
            Some((Candidate { name: site.name(), folder: site.place(), evidence: verdict.reasons }, to))
        };
        let (candidates, places): (Vec<_>, Vec<_>) =
            self.verdicts(at).into_iter().take(MOST_CANDIDATES).filter_map(candidate).unzip();
        let gone = self.sites[at].as_ref().filter(|_| !places.is_empty())?;
        Some((Doubt { folder: gone.lead()?.path.clone(), conversations: gone.conversations, candidates }, places))
    }
}

impl std::fmt::Display for Doubt {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut names: Vec<_> =
            self.candidates.iter().map(|one| format!("{} in {}", one.name, one.folder.display())).collect();
        names.dedup();
        let (folder, names) = (self.folder.display(), names.join(" or "));
        write!(f, "Left apart: {folder} is gone, and may be part of {names}. `pbg join` in a terminal asks.")
    }
}

//! Takes lines from the top of a ranking, as many as fit.

use super::excerpt::CITATION;
use super::line::Line;
use super::score::Ranking;
use crate::lang::similar;
use crate::lang::spans;
use crate::search::Query;

/// Once the hook speaks, a line comes along if its log-odds are within this of the best, since the right one is
/// often not the first. It may be further off if its passage is being said anyway.
const COMPANY: f32 = 2.8;
const COMPANY_IN_PASSAGE: f32 = 4.0;

/// The ranker is sure at this many times the relevance at which it would speak.
const SURE: f32 = 2.5;

/// The most notes and documents that one prompt brings.
const MOST_NOTES: usize = 5;

/// The most lines of one passage.
const LINES_EACH: usize = 4;

/// A turn is not worth saying once this share of its terms stands in a line that was taken.
const NEAR_COPY: f32 = 0.6;

/// What a selection may take up.
pub struct Limits {
    pub bytes: usize,
    pub passages: usize,
    /// What is added to the text of each line, and once more to that of each passage.
    pub for_a_line: usize,
    pub for_a_passage: usize,
    /// A turn is passed over once this share of its terms stands in a line that was taken.
    pub near_copy: f32,
}

impl Limits {
    /// For what a hook says.
    pub fn spoken(bytes: usize, passages: usize) -> Self {
        Self { bytes, passages, for_a_line: 3, for_a_passage: CITATION, near_copy: NEAR_COPY }
    }
}

/// The lines of a ranking that a hook may say on the ranker's word alone. What the user once asked for is not among
/// them: it tells nothing, and could be taken for an order.
pub fn without_requests(mut ranking: Ranking, query: &Query) -> Ranking {
    ranking.lines.retain(|line| !is_echo(line, query));
    ranking
}

pub fn is_echo(line: &Line, query: &Query) -> bool {
    let says_only_the_prompt = || line.terms.iter().filter(|term| !query.terms.contains(term)).count() <= 1;
    line.is_users() && (spans::mostly_asks(&line.text) || says_only_the_prompt())
}

#[derive(Clone, Copy, PartialEq)]
pub enum Manner {
    /// The best line, those near it, and any that would be said alone.
    WithCompany,
    /// The rest is left to the second look.
    OnlyIfSure,
}

/// Nothing, unless the best line reaches the `threshold`.
pub fn best(ranking: &Ranking, threshold: f32, manner: Manner, limits: Limits) -> Vec<Line> {
    let Some(top) = ranking.lines.first().filter(|_| ranking.relevance() >= threshold) else { return Vec::new() };
    let mut selection = Selection::within(limits);
    for line in &ranking.lines {
        let relevance = ranking.scale.relevance(line);
        let belongs = match manner {
            _ if selection.lines_beside(line) > 0 => line.score >= top.score - COMPANY_IN_PASSAGE,
            Manner::WithCompany => line.score >= top.score - COMPANY || relevance >= threshold,
            Manner::OnlyIfSure => relevance >= SURE * threshold,
        };
        let notes = selection.lines.iter().filter(|taken| taken.is_note()).count();
        if belongs && (notes < MOST_NOTES || !line.is_note()) {
            selection.offer(line);
        }
    }
    selection.lines
}

/// As many of these lines as fit, whatever their scores.
pub fn fill<'a>(lines: impl IntoIterator<Item = &'a Line>, limits: Limits) -> Vec<Line> {
    let mut selection = Selection::within(limits);
    for line in lines {
        selection.offer(line);
    }
    selection.lines
}

struct Selection {
    lines: Vec<Line>,
    /// What is still free.
    left: Limits,
}

impl Selection {
    fn within(left: Limits) -> Self {
        Self { lines: Vec::new(), left }
    }

    fn lines_beside(&self, line: &Line) -> usize {
        self.lines.iter().filter(|taken| taken.shares_passage(line)).count()
    }

    /// Takes a line if it fits and adds something.
    fn offer(&mut self, line: &Line) {
        let beside = self.lines_beside(line);
        let new_passages = usize::from(beside == 0);
        let bytes = line.text.len() + self.left.for_a_line + new_passages * self.left.for_a_passage;
        let fits = bytes <= self.left.bytes && new_passages <= self.left.passages && beside < LINES_EACH;
        if fits && !self.lines.iter().any(|taken| repeats(line, taken, self.left.near_copy)) {
            self.left.bytes -= bytes;
            self.left.passages -= new_passages;
            self.lines.push(line.clone());
        }
    }
}

/// Two memories that are much alike may be a rule and its exception, so only a turn can be a near copy.
fn repeats(line: &Line, taken: &Line, share: f32) -> bool {
    line.text == taken.text || (line.is_turn() && similar::is_mostly_within(&line.terms, &taken.terms, share))
}

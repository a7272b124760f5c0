//! What each signal is worth: with an embedding model, and with keywords only.
//!
//! `benches/fit.py` writes this file, and `docs/benchmarks.md` has the method.

#![allow(clippy::approx_constant, reason = "a fitted weight may come near a constant by chance")]

use super::signals::Signal;

/// The prompt hook speaks when its best line reaches these log-odds.
pub const BAR: [f32; 2] = [-4.15, -4.43];

pub const fn of(signal: Signal) -> [f32; 2] {
    match signal {
        Signal::Base => [-8.56, -8.35],
        Signal::FirstPrompt => [0.87, 0.89],
        Signal::Prompts => [-0.37, -0.47],
        Signal::Novelty => [1.57, 1.69],
        Signal::Chore => [-0.95, -0.20],
        Signal::Exact => [1.00, 1.00],
        Signal::Preference => [1.30, 1.21],
        Signal::Stale => [-0.80, -0.80],
        Signal::Fleet => [-0.50, -0.50],
        Signal::Note => [-5.24, -3.07],
        Signal::NoteLikeness => [26.19, 0.00],
        Signal::NoteKeywords => [-0.35, 4.66],
        Signal::NoteKeywordsBeyondChance => [8.05, 6.88],
        Signal::Rivals => [-0.89, -1.12],
        Signal::Commit => [-2.96, -0.85],
        Signal::Keywords => [1.00, 1.00],
        Signal::Likeness => [1.17, 0.00],
        Signal::OpenerKeywords => [0.37, 0.80],
        Signal::OpenerLikeness => [0.71, 0.00],
        Signal::ConversationKeywords => [0.76, 1.85],
        Signal::ConversationLikeness => [1.00, 0.00],
        Signal::ConversationContrast => [2.74, 0.00],
        Signal::PromptLength => [-0.45, -0.55],
        Signal::Age => [-0.12, -0.14],
        Signal::KindredBranch => [0.68, 0.76],
        Signal::Aside => [0.31, 0.12],
        Signal::Opening => [-0.49, -0.70],
        Signal::Remark => [-0.33, -0.51],
        Signal::Conclusion => [1.07, 1.04],
        Signal::Answer => [3.50, 3.50],
        Signal::Distilled => [0.08, 0.15],
        Signal::Handoff => [0.08, 0.12],
        Signal::LineRarity => [0.74, 0.91],
        Signal::Position => [-0.40, -0.39],
        Signal::Length => [0.60, 0.44],
    }
}

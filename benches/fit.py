"""Fits the ranker's weights on the logs of `weigh.py`, and writes src/recall/weights.rs. It needs numpy.

The lines of a prompt compete with each other and with silence, whose score is 0. The fit makes a needed line win, or
silence if nothing was needed. The bar is then the lowest that keeps to the noise on real histories. Each history is
also scored with weights that were fitted without it, which is the figure to expect on another project.
"""

import argparse
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ranked import Log, Ranking, Vector, load, outcomes, rescore

WEIGHTS = Path(__file__).parents[1] / "src/recall/weights.rs"
COLUMNS = ("meaning", "keywords")
REAL = ("rules", "distilled")
# No log has enough of these to fit them.
BY_HAND = {"exact": 1.0, "answer": 3.5, "stale": -0.8, "fleet": -0.5}
# How much one prompt of each kind of log counts. The invented sets keep small memories and notes in order.
WORTH = {
    "rules": 1.0,
    "distilled": 0.5,
    "decisions": 0.3,
    "notes": 0.3,
    "chats": 0.03,
    "few-notes": 0.3,
    "few-chats": 0.1,
}
# How hard each weight is pulled towards 0, for a signal of unit variance.
SHRINKAGE = 6.0
# The most noise in %, by column: on real histories without a language model, and on the sets of notes.
NOISE = {"meaning": 7.0, "keywords": 8.5}
NOISE_OF_NOTES = {"meaning": 4.5, "keywords": 3.0}


@dataclass
class Example:
    signals: Vector
    # The share of the win that each line should get. Silence gets the rest.
    target: Vector
    # Only the order of a shortlist matters, so there silence does not compete.
    has_silence: bool
    worth: float


def examples(logs: list[Log]) -> list[Example]:
    found = []
    for log in logs:
        for call in log.calls:
            rankings: list[tuple[Ranking | None, bool]] = [(call.near, True), (call.wide, False)]
            for ranking, has_silence in rankings:
                if ranking and (ranking.needed.any() or call.logged["label"] == "silent"):
                    target = ranking.needed / max(ranking.needed.sum(), 1e-9)
                    found.append(Example(ranking.signals, target, has_silence, WORTH[log.kind]))
    return found


def fit(logs: list[Log], names: list[str]) -> Vector:
    """Softmax regression, by Newton's method."""
    cases = examples(logs)
    weights = np.array([BY_HAND.get(name, -6.0 * (name == "base")) for name in names])
    free = np.array([name not in BY_HAND for name in names])
    penalty = np.diag(SHRINKAGE * np.vstack([case.signals for case in cases]).var(axis=0) + 1e-3)
    for _ in range(40):
        slope, curve = penalty @ weights, penalty.copy()
        for case in cases:
            odds = np.exp(case.signals @ weights)
            chance = odds / (odds.sum() + case.has_silence)
            expected = chance @ case.signals
            slope += case.worth * (expected - case.target @ case.signals)
            curve += case.worth * ((case.signals.T * chance) @ case.signals - np.outer(expected, expected))
        step = np.linalg.solve(curve[np.ix_(free, free)], slope[free])
        weights[free] -= step / max(1.0, float(np.abs(step).max()) / 3)
        if np.abs(step).max() < 0.005:
            break
    return weights


def of_kind(logs: list[Log], *kinds: str) -> list[Log]:
    return [log for log in logs if log.kind in kinds]


def least_that(holds: Callable[[float], bool], low: float, high: float) -> float:
    for _ in range(8):
        middle = (low + high) / 2
        low, high = (low, middle) if holds(middle) else (middle, high)
    return high


def bar_for(logs: list[Log], noise: float) -> float:
    return least_that(lambda bar: outcomes(of_kind(logs, "rules"), bar)["noise"] <= noise, -6.0, 0.0)


def calibrated(logs: list[Log], names: list[str], column: str) -> tuple[Vector, float]:
    """The weights and the bar. Far more of the invented prompts need a note than real ones do, so the fit cannot tell
    how readily to say one. That is set by their noise."""
    weights = fit(logs, names)
    for log in logs:
        rescore(log, weights)
    bar = bar_for(logs, NOISE[column])
    notes = of_kind(logs, "notes")
    bar_of_notes = least_that(lambda own: outcomes(notes, own)["noise"] <= NOISE_OF_NOTES[column], -6.0, 2.0)
    weights[names.index("note")] += bar - bar_of_notes
    for log in logs:
        rescore(log, weights)
    return weights, bar


def report(logs: list[Log], names: list[str], column: str, bar: float) -> None:
    for kind in WORTH:
        print(f"  {kind}", outcomes(of_kind(logs, kind), bar))
    for history in {log.name for log in of_kind(logs, *REAL)}:
        weights = fit([log for log in logs if log.name != history], names)
        for log in logs:
            if log.name == history:
                rescore(log, weights)
    for kind in REAL:
        print(
            f"  {kind}, each history left out of its fit", outcomes(of_kind(logs, kind), bar_for(logs, NOISE[column]))
        )


def source(names: list[str], fitted: list[tuple[Vector, float]]) -> str:
    def pair(values: list[float]) -> str:
        return f"[{', '.join(f'{round(value, 2) + 0.0:.2f}' for value in values)}]"

    arms = (
        f"        Signal::{name.title().replace('_', '')} => {pair([weights[at] for weights, _ in fitted])},\n"
        for at, name in enumerate(names)
    )
    return f"""//! What each signal is worth: with an embedding model, and with keywords only.
//!
//! `benches/fit.py` writes this file, and `docs/benchmarks.md` has the method.

#![allow(clippy::approx_constant, reason = "a fitted weight may come near a constant by chance")]

use super::signals::Signal;

/// The prompt hook speaks when its best line reaches these log-odds.
pub const BAR: [f32; 2] = {pair([bar for _, bar in fitted])};

pub const fn of(signal: Signal) -> [f32; 2] {{
    match signal {{
{"".join(arms)}    }}
}}
"""


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("logs", type=Path, help="the folder that weigh.py wrote")
    folder, fitted = parser.parse_args().logs, []
    for column in COLUMNS:
        logs, names = load(folder, column)
        fitted.append(calibrated(logs, names, column))
        print(column)
        report(logs, names, column, fitted[-1][1])
    WEIGHTS.write_text(source(names, fitted))

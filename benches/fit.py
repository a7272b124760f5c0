"""Fits the weights in src/recall/choose.rs on the logs of `sessions.py --signals`. It needs numpy.

A span counts as needed if it holds a labelled fact. Each history is first scored with weights fitted
on the other ones; then the weights are fitted on all. The bar is the lowest that keeps to the noise.
"""

import argparse
import json
import re
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from box import Json
from sessions import figures, holds, judge

Vector = NDArray[np.float64]
# Set by hand. Session start has already told the best preferences, and the others are too rare to fit.
FIXED = {"preference": 2.0, "distilled": 0.5, "exact": 1.5, "answer": 2.5}
SHRINKAGE = 60.0
# These follow choose.rs and the default settings.
BEST_FEW, PREFERENCE_ALONE, COMPANY, COMPANY_IN_LINE, SPANS_EACH = 5, 1.0, 2.4, 2.8, 4
ROOM, LINE, LINES, BUDGET, FRAME = 3200, 75, 10, 8000, 130


def load(log: Path) -> list[Json]:
    calls = [json.loads(line) for line in log.read_text().splitlines()]
    for call in calls:
        call["spans"] = spans = (call.get("weighed") or {}).get("spans", [])
        call["x"] = np.array([span["signals"] for span in spans])
        facts, passages = call.get("facts") or [], defaultdict[str, str](str)
        for span in spans:
            passages[span["id"]] += " " + span["text"]
            span["is_preference"] = span["signals"][call["weighed"]["signals"].index("preference")]
            span["words"] = {word[:6] for word in re.findall(r"\w{4,}", span["text"].lower())}
        # A span that holds part of what its passage holds counts half.
        partly = [holds(passages[s["id"]], facts) and any(holds(s["text"], [f]) for f in facts) for s in spans]
        call["y"] = np.array(
            [0.5 * part * (1 + holds(s["text"], facts)) for s, part in zip(spans, partly, strict=True)]
        )
    return calls


def fit(calls: list[Json], names: list[str]) -> Vector:
    """Logistic regression by Newton's method. Each need weighs the same, however many spans hold it."""
    calls = [call for call in calls if call.get("label") and call["spans"]]
    x, y = np.vstack([call["x"] for call in calls]), np.concatenate([call["y"] > 0 for call in calls])
    worth = np.concatenate([np.where(c["y"] > 0, 3 * c["y"] / max(1, c["y"].sum()), 1) for c in calls])
    weights = np.array([FIXED.get(name, -8.0 * (name == "base")) for name in names])
    free = np.array([name not in FIXED for name in names])
    penalty = np.diag(SHRINKAGE * x[:, free].var(axis=0) + 1e-6)
    for _ in range(30):
        chance = 1 / (1 + np.exp(-x @ weights))
        slope = x[:, free].T @ (worth * (chance - y)) + penalty @ weights[free]
        curve = (x[:, free].T * worth * chance * (1 - chance)) @ x[:, free] + penalty
        step = np.linalg.solve(curve, slope)
        weights[free] -= step / max(1.0, float(np.abs(step).max()))
    return weights


def answer(call: Json, told: set[str], bar: float, room: int) -> str:
    """Nearly what the prompt hook would say. Only a replay shows exactly that."""
    ranked = [(score, span) for score, span in call["ranked"] if span["id"] not in told]
    odds = sum(np.exp(score - PREFERENCE_ALONE * span["is_preference"]) for score, span in ranked[:BEST_FEW])
    if odds < np.exp(bar):
        return ""
    picked: list[Json] = []
    each: Counter[str] = Counter()
    for score, span in ranked:
        if score < ranked[0][0] - (COMPANY_IN_LINE if span["id"] in each else COMPANY):
            continue
        cost = len(span["text"]) + (3 if each[span["id"]] else LINE)
        repeats = any(len(span["words"] & other["words"]) > 0.6 * len(span["words"]) for other in picked)
        if cost <= room and each[span["id"]] < SPANS_EACH and (span["id"] in each or len(each) < LINES) and not repeats:
            picked.append(span)
            each[span["id"]] += 1
            room -= cost
    told.update(each)
    return " ".join(span["text"] for span in picked) + " " * (FRAME + LINE * len(each)) * bool(picked)


def simulate(calls: list[Json], bar: float) -> dict[str, list[int]]:
    told: dict[str, set[str]] = defaultdict(set)
    spent: Counter[str] = Counter()
    for call in calls:
        if call["event"] == "user-prompt":
            call["said"] = answer(call, told[call["session"]], bar, min(ROOM, BUDGET - FRAME - spent[call["session"]]))
        spent[call["session"]] += len(call["said"])
    return judge(calls)


def rank(calls: list[Json], weights: Vector) -> None:
    for call in calls:
        scores = call["x"] @ weights if call["spans"] else []
        call["ranked"] = sorted(zip(scores, call["spans"], strict=True), key=lambda pair: -pair[0])


def report(logs: dict[str, list[Json]], noise: float) -> None:
    kinds = {kind: [log for name, log in logs.items() if name.endswith(".distilled") == kind] for kind in (False, True)}
    low, bar = -6.0, 2.0
    for _ in range(9):
        middle = (low + bar) / 2
        pooled = [figures(*(simulate(log, middle) for log in some))["noise"] for some in kinds.values() if some]
        low, bar = (middle, bar) if max(pooled) > noise else (low, middle)
    print(f"  bar {bar:.2f}")
    for is_distilled, some in kinds.items():
        print("  distilled" if is_distilled else "  rules", figures(*(simulate(log, bar) for log in some)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("logs", nargs="+", type=Path)
    parser.add_argument("--noise", type=float, default=8.5, help="in %%")
    args = parser.parse_args()
    logs = {log.stem: load(log) for log in args.logs}
    names = next(call["weighed"]["signals"] for log in logs.values() for call in log if call["spans"])
    for own, log in logs.items():
        others = [other for name, other in logs.items() if name.split(".")[0] != own.split(".")[0]]
        rank(log, fit([call for other in others for call in other], names))
    print("Each history with the weights of the others:")
    report(logs, args.noise)
    weights = fit([call for log in logs.values() for call in log], names)
    for log in logs.values():
        rank(log, weights)
    print("With the weights of all:")
    report(logs, args.noise)
    print(json.dumps(dict(zip(names, weights.round(2).tolist(), strict=True))))

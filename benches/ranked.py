"""Reads the logs of `weigh.py`, and works out nearly what the prompt hook would say with given weights.

Only a replay shows exactly that. This is quick enough to try hundreds of weights and bars.
"""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from box import Json, read_lines
from sessions import holds

Vector = NDArray[np.float64]
# These follow `select.rs`, `prompt.rs` and the default settings.
COMPANY, COMPANY_IN_PASSAGE, LINES_EACH, MOST_NOTES, NEAR_COPY = 2.8, 4.0, 4, 5, 0.6
ROOM, CITATION, PASSAGES, BUDGET, FRAME = 2800, 75, 10, 6000, 130


@dataclass
class Ranking:
    """The lines of one prompt. `needed` is 1 for one that holds the fact, and a half for one that holds part."""

    lines: list[Json]
    signals: Vector
    needed: Vector
    scores: Vector = field(default_factory=lambda: np.zeros(0))


@dataclass
class Call:
    logged: Json
    near: Ranking | None
    wide: Ranking | None


@dataclass
class Log:
    kind: str
    name: str
    calls: list[Call]


def need_of(lines: list[Json], call: Json) -> Vector:
    if call.get("sources"):
        return np.array([float(any(line["text"][:40] in text for text in call["sources"])) for line in lines])
    facts, passages = call.get("facts") or [], defaultdict[str, str](str)
    for line in lines if facts else []:
        passages[line["id"]] += " " + line["text"]
    needed = np.zeros(len(lines))
    for at, line in enumerate(lines):
        if any(holds(line["text"], [fact]) for fact in facts) and holds(passages[line["id"]], facts):
            needed[at] = 1.0 if holds(line["text"], facts) else 0.5
    return needed


def ranking_of(call: Json, reach: str, column: str, names: list[str]) -> Ranking | None:
    weighed = (call.get(reach) or {}).get(column) or {"lines": []}
    lines = [line for line in weighed["lines"] if reach == "wide" or not line["is_echo"]]
    if not lines:
        return None
    names[:] = weighed["signals"]
    return Ranking(lines, np.array([line["signals"] for line in lines]), need_of(lines, call))


def load(folder: Path, column: str) -> tuple[list[Log], list[str]]:
    """The logs with or without `meaning`, and the names of the signals."""
    logs, names = [], list[str]()
    for path in sorted(folder.glob("*.jsonl")):
        kind, name, _ = path.name.split(".")
        calls = [
            Call(call, ranking_of(call, "weighed", column, names), ranking_of(call, "wide", column, names))
            for call in read_lines(path)
        ]
        logs.append(Log(kind, name, calls))
    return logs, names


def rescore(log: Log, weights: Vector) -> None:
    for call in log.calls:
        for ranking in filter(None, (call.near, call.wide)):
            ranking.scores = ranking.signals @ weights


@cache
def words_of(text: str) -> set[str]:
    return {word[:6] for word in re.findall(r"\w{4,}", text.lower())}


def select(ranking: Ranking, told: set[str], bar: float, room: int) -> list[int]:
    """The places of the lines that the hook would say."""
    order = [at for at in np.argsort(-ranking.scores) if ranking.lines[at]["id"] not in told]
    if not order or ranking.scores[order[0]] < bar:
        return []
    taken: list[int] = []
    each: Counter[str] = Counter()
    for at in order:
        line, score = ranking.lines[at], ranking.scores[at]
        is_new, is_turn = line["id"] not in each, "." in line["id"]
        if score < min(bar, ranking.scores[order[0]] - (COMPANY if is_new else COMPANY_IN_PASSAGE)):
            continue
        words = words_of(line["text"])
        is_copy = is_turn and any(
            len(words & words_of(ranking.lines[o]["text"])) > NEAR_COPY * len(words) for o in taken
        )
        size = len(line["text"]) + (CITATION if is_new else 3)
        is_full = is_new and len(each) == (PASSAGES if told or is_turn else MOST_NOTES)
        if size <= room and each[line["id"]] < LINES_EACH and not is_copy and not is_full:
            taken.append(at)
            each[line["id"]] += 1
            room -= size
    told.update(each)
    return taken


def outcomes(logs: list[Log], bar: float) -> dict[str, float]:
    seen: dict[str, list[float]] = defaultdict(list)
    for log in logs:
        told: dict[str, set[str]] = defaultdict(set)
        heard: dict[str, list[str]] = defaultdict(list)
        for number, call in enumerate(log.calls):
            session, label = call.logged.get("session", str(number)), call.logged.get("label")
            said, is_needed = call.logged.get("said", ""), False
            if call.near:
                room = min(ROOM, BUDGET - FRAME - sum(map(len, heard[session])))
                taken = select(call.near, told[session], bar, room)
                said = " ".join(call.near.lines[at]["text"] for at in taken)
                is_needed = bool(call.near.needed[taken].any())
            heard[session].append(said)
            if label == "silent":
                seen["noise"].append(bool(said))
            elif label and (facts := call.logged.get("facts")):
                seen["helped"].append(any(holds(text, facts) for text in heard[session]))
            elif label:
                seen["helped"].append(is_needed)
    return {name: round(100 * float(np.mean(seen[name])), 1) for name in ("helped", "noise") if seen[name]}

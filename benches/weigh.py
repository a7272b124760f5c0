"""Logs the lines that pbg ranks for every labelled prompt, with their signals. `fit.py` fits the weights on that.

EVAL is a folder with `sessions` and `decisions`. Each log is named KIND.SET.jsonl.
"""

import argparse
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import coding
import decisions
from box import Json, json_lines, read_lines
from sessions import Options, Replay, beside

NOTES = Path(__file__).parent / "data"
# `courses` is held out.
NOTE_SETS = ("bank", "coding", "coding-2")
# A project's first days, in which something always matches best.
FEW = 8


def of_history(binary: Path, history: Path, *, distilled: bool) -> list[Json]:
    return Replay(binary, history, Options(model=True, distilled=distilled, tools=False, signals=True)).calls


def of_notes(binary: Path, name: str, *, as_chats: bool, few: bool) -> list[Json]:
    notes = read_lines(NOTES / name / "memories.jsonl")[: FEW if few else None]
    box = coding.having_heard(binary, notes) if as_chats else coding.holding(binary, notes, model=True)
    return coding.weighed(box, notes, read_lines(NOTES / name / "prompts.jsonl"))


def sets(binary: Path, evaluation: Path) -> dict[str, Callable[[], list[Json]]]:
    found: dict[str, Callable[[], list[Json]]] = {}
    for history in sorted(evaluation.glob("sessions/*.jsonl.xz"), reverse=True):
        name = history.name.split(".")[0]
        if beside(history, "labels"):
            found[f"rules.{name}"] = partial(of_history, binary, history, distilled=False)
        if beside(history, "distilled"):
            found[f"distilled.{name}"] = partial(of_history, binary, history, distilled=True)
    found["decisions.all"] = partial(decisions.weighed, binary, evaluation / "decisions")
    for name in NOTE_SETS:
        found[f"notes.{name}"] = partial(of_notes, binary, name, as_chats=False, few=False)
        found[f"chats.{name}"] = partial(of_notes, binary, name, as_chats=True, few=False)
        found[f"few-notes.{name}"] = partial(of_notes, binary, name, as_chats=False, few=True)
        found[f"few-chats.{name}"] = partial(of_notes, binary, name, as_chats=True, few=True)
    return found


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path)
    parser.add_argument("evaluation", metavar="EVAL", type=Path)
    parser.add_argument("logs", type=Path, help="a folder for the logs; those that it has already are kept")
    args = parser.parse_args()
    args.logs.mkdir(parents=True, exist_ok=True)
    missing = {
        name: run
        for name, run in sets(args.binary, args.evaluation).items()
        if not (args.logs / f"{name}.jsonl").exists()
    }
    with ThreadPoolExecutor(2) as pool:
        for name, calls in zip(missing, pool.map(lambda run: run(), missing.values()), strict=True):
            (args.logs / f"{name}.jsonl").write_text(json_lines(calls))
            print(name, flush=True)

"""Floors under what the hooks say of real histories. `docs/benchmarks.md` has the figures themselves."""

from concurrent.futures import ThreadPoolExecutor

import pytest

import decisions
import sessions
from sessions import Options
from support import PBG, SHARED

# The longest come first, so that both cores work to the end.
REPLAYS = {
    "model": (Options(model=True, tools=False), "entire-cli-b", "entire-cli-a", "cipher-box"),
    "look": (Options(model=True, distilled=True, tools=False, look=True), "entire-cli-a", "cipher-box"),
    "keywords": (Options(tools=False), "entire-cli-b", "entire-cli-a", "cipher-box"),
    "fixes": (Options(), "context-evaluator", "cipher-box"),
}


@pytest.fixture(scope="module")
def replayed():
    with ThreadPoolExecutor(2) as pool:
        runs = {
            kind: [
                pool.submit(sessions.score, PBG, SHARED / f"eval/sessions/{name}.jsonl.xz", options) for name in names
            ]
            for kind, (options, *names) in REPLAYS.items()
        }
    figures = {kind: sessions.figures(*(run.result() for run in each)) for kind, each in runs.items()}
    print(figures)
    return figures


@pytest.mark.parametrize(("kind", "helped", "noise"), [("model", 26, 8), ("keywords", 22, 10)])
def test_without_a_language_model(replayed, kind, helped, noise):
    figures = replayed[kind]
    assert figures["helped"] >= helped and figures["noise"] <= noise and figures["characters"] <= 4000, figures


def test_the_second_looks_shortlist(replayed):
    figures = replayed["look"]
    assert figures["shortlisted"] >= 65 and figures["noise"] <= 3 and figures["look_characters"] <= 110_000, figures


def test_fixes(replayed):
    figures = replayed["fixes"]
    assert figures["fixed"] >= 85 and figures["fix_noise"] <= 3, figures


def test_settled_rules():
    for kind, figures in decisions.score(PBG, SHARED / "eval/decisions", model=True).items():
        assert figures["delivered"] >= 85 and figures["noise"] <= 20, (kind, figures)

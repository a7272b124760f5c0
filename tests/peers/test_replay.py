"""Floors under what the hooks say of real histories. `docs/benchmarks.md` has the figures themselves."""

from concurrent.futures import ThreadPoolExecutor

import pytest

import decisions
import sessions
from sessions import Options
from support import PBG, SHARED


def replayed(options, *names):
    histories = [SHARED / f"eval/sessions/{name}.jsonl.xz" for name in names]
    with ThreadPoolExecutor(2) as pool:
        return sessions.figures(*pool.map(lambda history: sessions.score(PBG, history, options), histories))


@pytest.mark.parametrize(("model", "helped", "noise"), [(True, 26, 8), (False, 22, 10)])
def test_without_a_language_model(model, helped, noise):
    figures = replayed(Options(model=model, tools=False), "entire-cli-b", "entire-cli-a", "cipher-box")
    assert figures["helped"] >= helped and figures["noise"] <= noise and figures["characters"] <= 4000, figures


def test_the_second_looks_shortlist():
    figures = replayed(Options(model=True, distilled=True, tools=False, look=True), "entire-cli-a", "cipher-box")
    assert figures["shortlisted"] >= 65 and figures["noise"] <= 3 and figures["look_characters"] <= 110_000, figures


def test_fixes():
    figures = replayed(Options(), "context-evaluator", "cipher-box")
    assert figures["fixed"] >= 85 and figures["fix_noise"] <= 3, figures


def test_settled_rules():
    for kind, figures in decisions.score(PBG, SHARED / "eval/decisions", model=True).items():
        assert figures["delivered"] >= 85 and figures["noise"] <= 20, (kind, figures)

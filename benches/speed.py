"""Each hook's whole-process time (the median, in ms) and peak memory (MiB) over a large history."""

import argparse
import json
import sqlite3
import time
import urllib.request
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from statistics import median

from box import Box, Json
from inputs import NEEDLE, NEEDLE_PROMPT, write_history

RUNS = 31
VECTOR_BYTES = 384
LONG_PROMPT = (
    "The login page throws an error when the session cookie has expired, can you find the cause and add a "
    "regression test? Please move the database connection setup out of main and into its own module, and keep "
    "the public interface the same. I think the cache is returning stale values after a write, take a look and "
    "tell me what you find before changing anything. We need to support pagination on the list endpoint and "
    "return the total count in a header, then update the documentation and check that the file encoding is "
    "handled when the process exits"
)
CALLS: dict[str, tuple[str, Json]] = {
    "rare words": ("user-prompt", {"prompt": NEEDLE_PROMPT}),
    "common words": ("user-prompt", {"prompt": "why does the worker keep running after the server stops"}),
    "long prompt": ("user-prompt", {"prompt": LONG_PROMPT}),
    "chatter": ("user-prompt", {"prompt": "yes go on"}),
    "pre-tool": ("pre-tool", {"tool_name": "Read", "tool_input": {"file_path": "src/socket_timeout.py"}}),
    "tool-failure": ("tool-failure", {"tool_input": {"command": "make"}, "error": "error: cannot bind the socket"}),
    "session-start": ("session-start", {"source": "startup"}),
    "session-end": ("session-end", {"reason": "other"}),
}
PAGES = ["overview", "search", "search?q=socket+timeout", "timeline", "graph", "health"]


def milliseconds(action: Callable[[], object]) -> float:
    def once() -> float:
        began = time.perf_counter()
        action()
        return time.perf_counter() - began

    return round(1000 * median(once() for _ in range(RUNS)), 1)


def invent_vectors(box: Box) -> None:
    """Random vectors cost a search what real ones do. Only the needle is really embedded."""
    with closing(sqlite3.connect(box.store / "memory.db")) as store, store:
        others = "SELECT key FROM unembedded JOIN passages USING (key) WHERE text != ?"
        store.execute(f"INSERT INTO vectors SELECT key, randomblob(?) FROM ({others})", [VECTOR_BYTES, NEEDLE])
        store.execute("DELETE FROM unembedded WHERE key IN (SELECT key FROM vectors)")
    box.ok("verify", "--repair")
    box.ok("sync")


def hooks(box: Box) -> Json:
    if "nightly reconciliation" not in box.hook("user-prompt", prompt=NEEDLE_PROMPT):
        raise RuntimeError("the prompt hook did not find the needle")
    return {
        name: (
            milliseconds(partial(box.hook, event, **fields)),
            box.cost("hook", event, stdin=box.payload(**fields))[1],
        )
        for name, (event, fields) in CALLS.items()
    }


def guarding(box: Box) -> list[float]:
    run = partial(box.hook, "pre-tool", tool_name="Bash", tool_input={"command": "cd web && make all > build.log"})
    unguarded = milliseconds(run)
    for number in range(20):
        box.ok("rule", "add", f"Keep off tool{number}.", "--command", f"tool{number}", "--path", f"part{number}/**")
    return [unguarded, milliseconds(run)]


def dashboard(box: Box) -> Json:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with box.serving() as (url, token):
        direct.addheaders = [("Authorization", f"Bearer {token}")]

        def fetch(page: str) -> None:
            with direct.open(f"{url}/api/{page}") as response:
                response.read()

        return {page: milliseconds(partial(fetch, page)) for page in PAGES}


def measure(binary: Path, turns: int, *, model: bool) -> Json:
    box = Box(binary, model=model)
    huge, small = box.project, box.checkout("small")
    box.ok("remember", "Invoices are numbered without gaps.")
    box.ok("sync")
    write_history(box.home, huge, turns)
    figures: Json = {"ingest (s, MiB)": box.cost("ingest", "sessions")}
    write_history(box.home, small, 200)
    box.ok("ingest", "sessions")
    if model:
        invent_vectors(box)
    figures |= {"store (MiB)": (box.store / "memory.db").stat().st_size >> 20}
    figures |= {"--version": milliseconds(partial(box.ok, "--version")), "hooks": hooks(box)}
    asking = box.payload(prompt=LONG_PROMPT)
    figures["the second look's shortlist"] = milliseconds(
        partial(box.ok, "hook", "second-look", "--signals", stdin=asking)
    )
    figures["pre-tool, and with 20 guards"] = guarding(box)
    box.project = small
    return figures | {"hooks in a small project": hooks(box), "dashboard": dashboard(box)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("turns", type=int)
    parser.add_argument("--model", action="store_true")
    print(json.dumps(measure(**vars(parser.parse_args()))))

"""Kills, a full disk, a read-only home, a clock that jumps, and a thousand hook calls."""

import json
import os
import shutil
import subprocess
import threading
from pathlib import Path

import pytest

import inputs
import soak
from claude import DECISION, conversation
from support import AS_NOBODY, PBG, processes_of, wait_until

NOTE = "The Solr heap must stay at 4 GB on the search host."
PROMPT = "how large must the Solr heap be on the search host?"
HOOKS = ["session-start", "user-prompt", "pre-tool", "subagent-start", "stop", "precompact", "session-end"]


def assert_hooks_are_harmless(box, payload, under=()):
    for hook in HOOKS:
        done = box.run("hook", hook, stdin=payload, under=under)
        assert (done.returncode, done.stderr) == (0, "") and isinstance(json.loads(done.stdout or "{}"), dict)


@pytest.mark.parametrize("scenario", soak.SCENARIOS)
def test_a_kill_loses_and_doubles_nothing(scenario):
    assert soak.soak(PBG, scenario, kills=6, seed=1) >= 3


def test_a_full_disk_is_named_and_costs_nothing_once_there_is_room(box):
    box.env["PB_GRAPHITI_LLM"] = "rules"
    box.store.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=8m,mode=700", "none", box.store], check=True)
    try:
        box.ok("remember", NOTE)
        box.ok("sync")
        payload = conversation(box, "full", prompt=PROMPT)
        with pytest.raises(OSError), (box.store / "ballast").open("wb") as ballast:
            ballast.write(bytes(9 << 20))
        done = box.run("remember", "This does not fit.")
        assert done.returncode == 1 and "room" in done.stderr
        assert_hooks_are_harmless(box, payload)
        assert "4 GB" in box.hook("user-prompt", prompt=PROMPT)
        assert "cannot save" in box.run("hook", "session-start", stdin=payload).stdout
        assert box.recall("Solr heap")[0]["text"] == NOTE and NOTE in box.ok("export")
        assert box.json("backup", "--to", box.home / "elsewhere")["episodes"] == 1
        os.truncate(box.store / "ballast", 6 << 20)
        inputs.write_notes(box.project / "notes.jsonl", 3000)
        assert "room" in box.run("import", "notes.jsonl").stderr
        (box.store / "ballast").unlink()
        box.ok("sync")
        box.ok("verify")
        assert box.recall("Solr heap")[0]["text"] == NOTE and box.recall("ledger tax")[0]["text"] == DECISION
    finally:
        subprocess.run(["umount", box.store], check=True)


def test_a_hook_whose_input_never_ends_gives_up_in_silence(box):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen([PBG, "hook", "user-prompt"], env=box.env, cwd=box.project, **pipes) as hook:
        assert (hook.wait(60), hook.stdout.read()) == (0, b"")
    assert "ran out of time" in (box.store / "logs/failures.log").read_text()


def test_a_limit_on_file_size_kills_no_hook(box):
    box.ok("remember", NOTE)
    limited = ["prlimit", "--fsize=0"]
    assert_hooks_are_harmless(box, conversation(box, "limited", prompt=PROMPT), limited)
    assert box.run("remember", "This does not fit.", under=limited).returncode == 1
    assert len(box.episodes()) == 1


def test_a_read_only_home_is_still_read_and_names_the_cure(box):
    box.ok("remember", NOTE)
    payload = conversation(box, "locked", prompt=PROMPT)
    box.binary = shutil.copy(PBG, box.home / "pbg")
    subprocess.run(["chmod", "-R", "a=rX", box.home], check=True)
    done = box.run("remember", "This cannot be written.", under=AS_NOBODY)
    assert done.returncode == 1 and "writable" in done.stderr
    assert_hooks_are_harmless(box, payload, AS_NOBODY)
    assert "4 GB" in box.run("hook", "user-prompt", stdin=payload, under=AS_NOBODY).stdout
    assert "4 GB" in box.run("recall", "Solr", under=AS_NOBODY).stdout
    assert "writable" in box.run("doctor", under=AS_NOBODY).stdout
    (box.home / "elsewhere").mkdir()
    (box.home / "elsewhere").chmod(0o777)
    assert box.run("backup", "--to", box.home / "elsewhere", under=AS_NOBODY).returncode == 0
    assert len(box.episodes()) == 1


@pytest.mark.parametrize("jump", ["+10y", "-10y"])
def test_a_clock_that_jumps_and_comes_back_hides_and_holds_up_nothing(box, jump):
    box.env |= {"PB_GRAPHITI_LLM": "rules", "DONT_FAKE_MONOTONIC": "1"}
    # The `faketime` command fails on the leftovers of any earlier process that had its id.
    library = next(Path("/usr/lib").glob("*/faketime/libfaketime.so.1"))
    jumped = ["env", f"LD_PRELOAD={library}", f"FAKETIME={jump}"]
    old = box.json("remember", "The Solr heap must stay at 2 GB on the search host.")["id"]
    box.ok("sync")
    assert_hooks_are_harmless(box, conversation(box, "then", prompt=PROMPT), jumped)
    for command in (["update", old, NOTE], ["sync"], ["curate"], ["backup"]):
        assert box.run(*command, under=jumped).returncode == 0
    box.ok("hook", "session-end", stdin=conversation(box, "now", "We decided to ship parcels through ParcelHop."))
    assert box.json("sync")["pending_jobs"] == 0
    assert [one["text"] for one in box.recall("Solr heap")] == [NOTE]
    assert len(box.episodes("--channel", "claude-self-writes")) == 2


def test_a_thousand_hook_calls_leave_no_process_and_little_behind(box):
    box.env |= {"PB_GRAPHITI_LLM": "rules", "PB_GRAPHITI_WORKER": ""}
    box.ok("remember", NOTE)
    for session in range(125):
        payload = conversation(box, f"s{session}", f"We decided that gateway 10{session} speaks Kafka.", prompt=PROMPT)
        assert_hooks_are_harmless(box, payload)
        box.ok("hook", "user-prompt", stdin="{")
    wait_until(lambda: not processes_of(box))
    assert os.listdir(box.store / "spool") == [] and len(box.episodes()) == 1 + 2 * 125
    beside = [file for file in box.store.rglob("*") if file.is_file() and not file.name.startswith("memory.db")]
    assert sum(file.stat().st_size for file in beside) < 500_000


def test_erasing_succeeds_while_others_read_and_write(box):
    inputs.write_notes(box.project / "notes.jsonl", 2000)
    erased = threading.Event()

    def keep_busy():
        while not erased.is_set():
            box.hook("user-prompt", prompt=PROMPT)
            box.ok("remember", NOTE)

    others = [threading.Thread(target=keep_busy) for _ in range(3)]
    for other in others:
        other.start()
    try:
        for group in ("one", "two", "three"):
            box.ok("import", "notes.jsonl", "--group-id", group)
            box.ok("erase", "--group-id", group, "--yes")
    finally:
        erased.set()
        for other in others:
            other.join()
    assert len(box.episodes()) == 1

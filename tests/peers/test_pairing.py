"""Two homes that are paired through the real git, with the real Claude Code in each."""

import json
import shutil
import subprocess
from contextlib import contextmanager

import pytest

from box import Box
from claude import DECISION, installed, tool, turn
from support import PBG, ROOT, processes_of, stand_in, wait_until

PASSPHRASE = "pallet anchor velvet comet harbour"


def run(box, *argv):
    return subprocess.run(argv, cwd=box.project, env=box.env, capture_output=True, text=True, check=True).stdout


@pytest.fixture
def remote(box):
    run(box, "git", "init", "--quiet", "--bare", box.home / "memory.git")
    box.env["PB_GRAPHITI_PASSPHRASE"] = PASSPHRASE
    box.ok("pair", box.home / "memory.git")
    return box.home / "memory.git"


@contextmanager
def working(box):
    """Claude Code with the background worker, in a clone of the shop's repository."""
    box.env["PB_GRAPHITI_LLM"] = "rules"
    del box.env["PB_GRAPHITI_WORKER"]
    run(box, "git", "remote", "add", "origin", "https://git.example/acme/shop.git")
    with installed(box) as claude:
        yield claude
        wait_until(lambda: not processes_of(box))


def test_work_in_a_container_is_handed_off_on_the_laptop_and_a_forget_goes_back(box, remote):
    container = Box(PBG, "workspace")
    container.env |= {"PB_GRAPHITI_TARGET": str(remote), "PB_GRAPHITI_PASSPHRASE": PASSPHRASE}
    release = shutil.copytree(ROOT / "target/dist", container.home / "release")
    with working(container) as there, working(box) as here:
        box.ok("remember", "--pin", "Never deploy on a Friday.")
        box.ok("setup", "--yes")
        box.ok("sync")
        run(container, "sh", release / "container.sh", "start")
        # The machine goes without a last hook.
        container.write(container.store / "config.toml", "[hooks]\nsession-end = false\n")
        edit = tool("Write", file_path=str(container.project / "tax.py"), content="PER = 'line'")
        there.model = lambda request: "Tax is rounded per line. Refunds are still to do." if turn(request) else edit
        assert "Never deploy on a Friday." in there.talk(DECISION)
        run(container, "sh", release / "container.sh", "finish")

        box.ok("sync")
        assert "Refunds are still to do" in here.talk("go on", "--no-session-persistence")
        wait_until(lambda: not processes_of(box))
        assert box.json("status")["pending_jobs"] == 0
        said = next(one["id"] for one in box.recall("ledger rejects invoices") if "We decided" in one["text"])
        box.ok("forget", said, "--yes")
        box.ok("sync")
        container.ok("sync")
        assert b"ledger rejects" not in (container.store / "memory.db").read_bytes()


def test_an_erasure_leaves_the_branch_and_then_its_history(box, remote):
    def plain(revisions):
        key = box.write("../key", json.loads((box.store / "pairing.json").read_text())["key"])
        script = 'git rev-list --objects $1 | grep "[.]age$" | cut -c-40 | while read -r blob; do\n'
        script += 'git cat-file blob "$blob" | age --decrypt --identity "$2" | gunzip; done'
        with box.variables(GIT_DIR=str(remote)):
            return run(box, "sh", "-c", script, "sh", revisions, key)

    box.ok("remember", "Project Nightjar ships in May.")
    box.ok("remember", "Solr needs more heap.")
    box.ok("sync")
    assert "pbg pair --drop-history" in box.run("erase", "--matching", "nightjar", "--yes").stderr
    box.ok("sync")
    assert "Nightjar" not in plain("pbg-memory^{tree}") and "Nightjar" in plain("pbg-memory")
    box.ok("pair", "--drop-history")
    everything = plain("pbg-memory")
    assert "Solr" in everything and "Nightjar" not in everything and str(box.home) not in everything


def test_a_file_of_a_newer_release_waits(box):
    box.env["PB_GRAPHITI_PASSPHRASE"] = PASSPHRASE
    box.ok("pair", box.home / "synced")
    key = box.write("../key", json.loads((box.store / "pairing.json").read_text())["key"])
    newer = box.home / "synced/0123456789abcdef.age"
    run(box, "sh", "-c", """echo '{"format": 99}' | gzip | age --encrypt --identity "$0" >"$1\"""", key, newer)
    box.ok("forget", box.json("remember", "Solr needs more heap.")["id"], "--yes")
    assert "upgrade pbg on this machine" in box.run("sync").stderr and newer.exists()


def test_git_never_asks_for_a_password(box):
    asker = box.write("../ask", '#!/bin/sh\ntouch "$HOME/asked"\n')
    asker.chmod(0o755)
    box.env |= {"GIT_ASKPASS": str(asker), "SSH_ASKPASS": str(asker), "PB_GRAPHITI_PASSPHRASE": PASSPHRASE}
    with stand_in(lambda _: (401, {"www-authenticate": 'Basic realm="git"'}, "")) as server:
        assert "without asking for a password" in box.run("pair", f"{server.url}/memory.git").stderr
    assert not (box.home / "asked").exists() and not (box.store / "pairing.json").exists()

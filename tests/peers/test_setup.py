"""The first minutes and the move, with real git, a real terminal, real histories and the real Claude Code."""

import json
import lzma
import os
import pty
import subprocess
from collections import defaultdict

from box import Box, json_lines
from claude import installed, said, tool, turn
from support import PBG, SHARED

TOOLS = "mcp__plugin_pb-graphiti_graphiti__"
HISTORIES = ["cipher-box", "context-evaluator", "entire-cli-a", "entire-cli-b"]
FILES = ["billing/tax_rules.py", "billing/rounding.py", "billing/invoice_lines.py", "billing/vat_ids.py"]


def git(box, *args):
    argv = ["git", "-c", "user.name=Ana", "-c", "user.email=ana@example.com", *args]
    return subprocess.run(argv, cwd=box.project, env=box.env, check=True, capture_output=True, text=True).stdout.strip()


def worked_in(box, folder, branch, files, reply="Done."):
    session, folder = folder.replace("/", "-"), box.home / folder
    edits = [tool("Edit", file_path=str(folder / file)) for file in files]
    turns = [("user", f"Mend the rounding in {session}."), ("assistant", edits), ("assistant", reply)]
    shared = {"cwd": str(folder), "gitBranch": branch, "timestamp": "2026-03-02T10:00:00Z"}
    rows = [
        shared | {"type": role, "uuid": f"{session}{nth}", "message": {"role": role, "content": content}}
        for nth, (role, content) in enumerate(turns)
    ]
    box.write(f"../.claude/projects/{session}/{session}.jsonl", json_lines(rows))


def groups(box):
    episodes = box.json("list", "--all-groups", "--limit", 0)["episodes"]
    return {one["source"].rpartition("/")[2]: one["group_id"] for one in episodes if one["channel"] == "sessions"}


def at_a_terminal(box, typed, *args):
    ours, theirs = pty.openpty()
    os.write(ours, typed.encode())
    argv = [box.binary, *args]
    done = subprocess.run(argv, stdin=theirs, cwd=box.project, env=box.env, capture_output=True, text=True, timeout=120)
    os.close(ours), os.close(theirs)
    assert done.returncode == 0, done.stderr
    return done.stderr


def test_a_checkout_vouches_for_its_files_commits_and_merged_branches(box):
    for file in FILES:
        box.write(file, "")
    git(box, "add", ".")
    git(box, "commit", "-m", "Begin")
    git(box, "commit", "--allow-empty", "-m", "Unused")
    merge = git(box, "commit-tree", "HEAD^{tree}", "-p", "HEAD", "-p", "HEAD^", "-m", "Merge branch 'ana/round-francs'")
    git(box, "reset", merge)
    worked_in(box, "old/shop", "main", FILES)
    worked_in(box, "old/till", "main", FILES[:2], f"Committed as {merge}.")
    worked_in(box, "shop-francs", "ana/round-francs", FILES[:1])
    worked_in(box, "tool/workspaces/shop/oslo", "ana/oslo", FILES[1:2])
    worked_in(box, "globex/shop", "main", ["wards/beds.py", "wards/rota.py", "wards/charts.py"])
    worked_in(box, "globex/portal", "main", ["wards/labs.py"], f"Pinned the shop library to {merge}.")
    box.ok("ingest", "sessions", "--settle-minutes", 0)
    joined = {session for session, group in groups(box).items() if group == "shop"}
    assert joined == {"old-shop", "old-till", "shop-francs", "tool-workspaces-shop-oslo"}


def test_a_person_is_asked_once_about_each_unclear_folder(box):
    worked_in(box, "a/shop", "main", [])
    worked_in(box, "b/shop", "main", [])
    asked = at_a_terminal(box, "7\n1\n\n", "ingest", "sessions", "--settle-minutes", "0")
    assert "none of the numbers" in asked and "the same name" in asked
    assert groups(box)["a-shop"] == "shop" != groups(box)["b-shop"]
    assert box.json("join")["unclear"] == []


def test_real_histories_in_deleted_worktrees_come_together_and_stay_apart(box):
    """Each conversation that kept off the trunk is moved to a worktree named for its branch."""
    origin = {}
    for name in HISTORIES:
        sessions = defaultdict(list)
        with lzma.open(SHARED / f"eval/sessions/{name}.jsonl.xz", "rt") as lines:
            for line in lines:
                sessions[json.loads(line)["sessionId"]].append(line)
        for session, lines in sessions.items():
            branches = [json.loads(line).get("gitBranch") or "main" for line in lines]
            tree = f"tool/workspaces/{name}/{branches[-1].replace('/', '-')}"
            folder = box.home / (f"old/{name}" if "main" in branches else tree)
            text = "".join(lines).replace(f"/code/{name}", str(folder))
            box.write(f"../.claude/projects/{name}/{session}.jsonl", text)
            origin[session] = name
    box.ok("ingest", "sessions", "--settle-minutes", 0)
    found = groups(box)
    assert all(origin[session] == group for session, group in found.items() if group in HISTORIES)
    assert sum(group in HISTORIES for group in found.values()) >= 0.97 * len(found) > 280


def test_claude_reads_without_a_prompt_and_still_may_not_write(box):
    box.ok("remember", "The warehouse opens at six.", "--importance", 1)
    box.write("../.pb-graphiti/config.toml", "[recall]\nsession_start = 0\n")
    with installed(box) as claude:

        def denied():
            steps = [tool(TOOLS + "recall", query="warehouse"), tool(TOOLS + "add_memory", name="a", episode_body="b")]
            claude.model = lambda request: steps[turn(request)] if turn(request) < len(steps) else "Done."
            shown = claude.run("-p", "--permission-mode", "default", "--output-format", "json", stdin="go on")
            return [one["tool_name"].removeprefix(TOOLS) for one in json.loads(shown)["permission_denials"]]

        box.ok("setup", "--yes", "--no-allow")
        assert denied() == ["recall", "add_memory"]
        box.ok("setup", "--yes")
        assert denied() == ["add_memory"] and "opens at six" in said(claude.requests[-1])
        box.ok("uninstall", "--purge", "--yes")
        assert claude.plugins() == [] and TOOLS not in (box.home / ".claude/settings.json").read_text()
        assert not box.store.exists()


def test_only_an_encrypted_pack_carries_the_passwords(box):
    new = Box(PBG)
    box.ok("remember", "Payouts run on Fridays.")
    box.write(box.store / "env", "IMAP_PASSWORD=hunter2\n")
    box.env["PB_GRAPHITI_PASSPHRASE"] = "four more random words"
    box.ok("pack", "--encrypt")
    file = box.project / "memory.pbg"
    assert file.read_bytes().startswith(b"age-encryption.org/")
    assert "PB_GRAPHITI_PASSPHRASE" in new.run("unpack", file).stderr
    new.env["PB_GRAPHITI_PASSPHRASE"] = box.env["PB_GRAPHITI_PASSPHRASE"]
    new.ok("unpack", file)
    assert len(new.episodes()) == 1 and "hunter2" in (new.store / "env").read_text()
    assert (new.store / "env").stat().st_mode & 0o077 == 0
    new.scratch.cleanup()

"""The plugin in the real Claude Code."""

import json
import lzma
import re
import shutil
import threading

import pytest

from box import json_lines
from claude import DECISION, installed, is_distilling, is_looking, said, tool, turn
from support import PBG, ROOT, SHARED, processes_of, wait_until

RECALL_TOOL = "mcp__plugin_pb-graphiti_graphiti__recall"
SUBTASK = "Find out why the Klarna sandbox refuses refunds."
PLUGIN_FILES = [".claude-plugin", ".mcp.json", "commands", "hooks", "skills"]
HOOKS = {
    *("session-start", "disk-memory-nudge", "user-prompt", "second-look", "pre-tool", "subagent-start"),
    *("stop", "precompact", "task-completed", "subagent-stop", "session-end"),
}


@pytest.fixture
def claude(box):
    del box.env["PB_GRAPHITI_LLM"], box.env["PB_GRAPHITI_WORKER"]
    with installed(box) as claude:
        yield claude
        wait_until(lambda: not processes_of(box))


def marketplace_copy(box):
    folder = box.home / "marketplace"
    folder.mkdir()
    for name in PLUGIN_FILES:
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, folder / name)
    return folder


def install_from(claude, folder, *options):
    claude.run("plugin", "marketplace", "add", folder)
    claude.run("plugin", "install", "pb-graphiti@pb-graphiti", *options)


def check(box, name):
    return next(one for one in json.loads(box.run("doctor", "--json").stdout)["checks"] if one["name"] == name)


def working_model(project):
    steps = [
        tool("Read", file_path=f"{project}/tax_rules.py"),
        tool("TaskCreate", subject="Round tax per line", description="As the ledger does."),
        tool("Agent", description="Refunds", prompt=SUBTASK, subagent_type="general-purpose", run_in_background=False),
        tool(RECALL_TOOL, query="warehouse opening hours"),
        tool("TaskUpdate", taskId="1", status="completed"),
    ]
    memory = {"name": "Tax rounding", "text": "Tax is rounded per line for the ledger.", "quote": DECISION}
    invented = {"name": "Invented", "text": "Tax is never rounded.", "quote": "Nobody ever said this sentence."}
    rest = {"category": "decision", "importance": 8, "replaces": [], "entities": [], "relations": []}

    def model(request):
        if is_distilling(request):
            schema, empty = json.dumps(request.body["tools"]), {"handoff": "", "said_again": []}
            others = {name: value for name, value in empty.items() if f'"{name}"' in schema}
            answer = tool("StructuredOutput", memories=[memory | rest, invented | rest], **others)
            return "Done." if turn(request) else answer
        if "SUMMARISE-NOW" in said(request):
            return "<summary>Work on tax.</summary>"
        if SUBTASK in str(request.body["messages"][0]):
            return "The sandbox has no refund scope."
        return steps[turn(request)] if turn(request) < len(steps) else "Tax is now rounded per line."

    return model


def test_both_copies_of_the_plugin_are_valid(box, claude):
    box.ok("setup", "--yes")
    for plugin in (marketplace_copy(box), box.store / "plugin"):
        for manifest in (plugin, plugin / ".claude-plugin/plugin.json"):
            assert "passed" in claude.run("plugin", "validate", "--strict", manifest)


def test_a_decision_reaches_the_model_in_the_next_conversation(box, claude):
    box.write("tax_rules.py", "ROUND_PER = 'total'\n")
    box.ok("remember", "--pin", "Never deploy on a Friday.")
    box.ok("remember", "tax_rules.py is generated from the Avalara tables.", "--importance", 1)
    box.ok("remember", "The Klarna sandbox refuses refunds older than a week.", "--importance", 1)
    box.ok("remember", "The warehouse opening hours are six to two.", "--importance", 1)
    box.write("../.pb-graphiti/config.toml", "[recall]\nsession_start = 0\n")
    box.ok("setup", "--yes")
    # Each hook goes through a script that notes its name.
    noting = box.write("../noting", f'#!/bin/sh\necho "$2" >>"$HOME/fired"\nexec {PBG} "$@"\n')
    noting.chmod(0o755)
    hooks = box.store / "plugin/hooks/pbg-or-hint"
    hooks.write_text(hooks.read_text().replace(str(box.binary), str(noting)))

    claude.model = working_model(box.project)
    opening = claude.talk(DECISION, "--allowedTools", RECALL_TOOL)
    assert "Never deploy on a Friday." in opening and "Recall has two sources" in opening
    subagent = next(said(one) for one in claude.requests if SUBTASK in str(one.body["messages"][0]))
    assert "older than a week" in subagent and "Never deploy on a Friday." in subagent
    last = said([one for one in claude.requests if not is_distilling(one)][-1])
    assert "Avalara" in last and "six to two" in last
    claude.talk("/compact SUMMARISE-NOW", "--continue")
    assert set((box.home / "fired").read_text().split()) == HOOKS

    wait_until(lambda: not processes_of(box))
    [memory] = [one for one in box.episodes("--channel", "claude-self-writes") if one["category"] != "handoff"]
    assert memory["name"] == "Tax rounding" and memory["source"].startswith("claude-code-session://")
    status = box.json("status")
    assert (status["llm"]["provider"], status["pending_jobs"]) == ("claude", 0)
    assert all("pbg-memory" not in said(one) for one in claude.requests if is_distilling(one))

    (box.store / "config.toml").unlink()
    claude.model = lambda request: "Per line."
    second = claude.talk("How is tax rounded for the ledger?", "--no-session-persistence")
    assert "Tax is rounded per line for the ledger." in second and memory["source"][:30] in second
    assert not (box.store / "logs/failures.log").exists()


def test_a_second_look_delays_nothing_and_reaches_a_later_request_of_the_same_turn(box, claude):
    fact = "ParcelHop loses shipments in December, so DHL takes them then."
    box.ok("remember", fact)
    assert "second look" in box.run("setup", "--yes").stderr
    # This is how the terminal presents itself to hooks. A script gets no second look.
    box.env |= {"CLAUDE_CODE_ENTRYPOINT": "claude-vscode", "ANTHROPIC_AUTH_TOKEN": "made-up"}
    at_work = threading.Event()

    def model(request):
        if is_looking(request):
            # It answers only once the turn is under way, so a look that held the turn up would never end.
            assert at_work.wait(60)
            return "Done." if turn(request) else tool("StructuredOutput", picks=[{"n": 1, "worth": 3}])
        if is_distilling(request):
            return "Done." if turn(request) else tool("StructuredOutput", memories=[], handoff="")
        if turn(request) == 3:
            at_work.set()
        return "Done." if fact in said(request) or turn(request) > 60 else tool("Bash", command="sleep 1")

    claude.model = model
    opening = claude.talk("choose a courier for Christmas week", "--allowedTools", "Bash")
    assert fact not in opening and "may add a note while you work" in opening
    last = said([one for one in claude.requests if not is_distilling(one)][-1])
    assert fact in last and "for the prompt “choose a courier for Christmas week”" in last
    look = next(one for one in claude.requests if is_looking(one))
    assert "haiku" in look.body["model"] and [one["name"] for one in look.body["tools"]] == ["StructuredOutput"]
    assert not (box.store / "logs/failures.log").exists()


def test_a_fix_is_learnt_and_reaches_the_model_when_the_error_comes_again(box, claude):
    box.write("suite.sh", 'test -e up || { echo "Error: connect ECONNREFUSED 127.0.0.1:$$" >&2; exit 1; }\n')
    box.write("../.pb-graphiti/config.toml", '[llm]\nprovider = "rules"\n')
    box.ok("setup", "--yes")

    def run(*commands):
        steps = [tool("Bash", command=command, description="Run") for command in commands]
        claude.model = lambda request: steps[turn(request)] if turn(request) < len(steps) else "Done."
        opening = claude.talk("Run the suite", "--allowedTools", "Bash")
        wait_until(lambda: not processes_of(box))
        return opening, said(claude.requests[-1])

    run("sh suite.sh", "touch up", "sh suite.sh")
    (box.project / "up").unlink()
    opening, after = run("sh suite.sh")
    assert "What worked" not in opening and "What worked: `touch up`, then the command again." in after
    assert not (box.store / "logs/failures.log").exists()


def test_setup_on_a_real_history_gives_the_next_conversation_its_handoff_and_preferences(box, claude):
    with lzma.open(SHARED / "eval/sessions/cipher-box.jsonl.xz", "rt") as lines:
        records = [json.loads(line.replace("/code/cipher-box", str(box.project))) for line in lines]
    for session in {record["sessionId"] for record in records}:
        own = (record for record in records if record["sessionId"] == session)
        box.write(f"../.claude/projects/-shop/{session}.jsonl", json_lines(own))
    box.write("../.pb-graphiti/config.toml", "[llm]\ndaily_calls = 8\n")
    wish = {"text": "Migrations are never run by hand.", "quote": "dont just push through the migrations"}
    rest = {"name": "", "category": "preference", "importance": 8, "replaces": [], "entities": [], "relations": []}
    answer = tool("StructuredOutput", memories=[wish | rest], handoff="")
    claude.model = lambda request: answer if is_distilling(request) and not turn(request) else "Done."
    done = box.run("setup", "--yes")
    assert re.search(r"Distilling the \d newest conversations takes 4 calls to claude", done.stderr), done.stderr
    wait_until(lambda: not processes_of(box))
    assert box.json("status")["llm"]["today"]["calls"] == 4

    box.write(".git/HEAD", "ref: refs/heads/fix/fuse-rename-smb\n")
    opening = claude.talk("yes, go on")
    assert opening.count("<pbg-memory>") == 1 and "Migrations are never run by hand." in opening
    assert (
        "Task: Fix FUSE Rename on SMB Backend" in opening and "sharing" not in opening.split("<pbg-memory>")[1][:2000]
    )
    assert 0 < box.json("status")["told"]["characters"] < 2500


def test_a_slash_command_finds_the_binary_and_the_options(box, claude):
    box.env["PB_GRAPHITI_LLM"] = "off"
    box.ok("setup", "--yes")
    claude.run("plugin", "install", "pb-graphiti@pb-graphiti", "--config", "graphiti_url=http://127.0.0.1:9/mcp")
    claude.model = lambda request: "Done." if turn(request) else tool("Bash", command="pbg status")
    claude.talk("/pb-graphiti:status")
    assert "http://127.0.0.1:9/mcp; " in said(claude.requests[-1]) or "Graphiti   http://127" in said(
        claude.requests[-1]
    )
    assert box.json("status")["graphiti_url"] == "http://127.0.0.1:9/mcp"


def test_setup_can_run_twice_and_uninstall_keeps_the_memory(box, claude):
    box.ok("remember", DECISION)
    for _ in range(2):
        done = box.run("setup", "--yes")
        assert done.returncode == 0 and "at most 100 calls" in done.stderr
    assert claude.plugins() == ["pb-graphiti@pb-graphiti"]
    assert check(box, "plugin")["level"] == "ok"
    box.ok("uninstall")
    assert claude.plugins() == [] and len(box.episodes()) == 1


@pytest.mark.parametrize("saved", [None, "http://127.0.0.1:9/mcp"])
def test_setup_replaces_the_python_plugin_and_keeps_its_server(box, claude, saved):
    old = marketplace_copy(box)
    box.write(old / "scripts/session_start_recall.py", "")
    install_from(
        claude, old, "--config", "imap_host=mail.example", *(["--config", f"graphiti_url={saved}"] * bool(saved))
    )
    box.env["PB_GRAPHITI_WORKER"] = "off"
    assert "Python plugin" in check(box, "plugin")["detail"]
    box.ok("setup", "--yes")
    assert check(box, "plugin")["level"] == "ok"
    assert box.json("status")["graphiti_url"] == (saved or "http://localhost:8765/mcp")
    assert "mail.example" in (box.home / ".claude/settings.json").read_text()


def test_after_an_upgrade_doctor_leads_to_setup(box, claude):
    box.ok("setup", "--yes")
    manifest = box.store / "plugin/.claude-plugin/plugin.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"version": "0.0.1"}))
    claude.run("plugin", "update", "pb-graphiti@pb-graphiti")
    assert check(box, "plugin")["detail"].endswith("run `pbg setup`")
    box.ok("setup", "--yes")
    assert check(box, "plugin")["level"] == "ok"


def test_the_plugin_without_its_binary_names_the_missing_command(box, claude):
    install_from(claude, marketplace_copy(box))
    shown = claude.run("-p", "--output-format", "stream-json", "--verbose", stdin="hello")
    assert "cargo install --locked --path" in shown and '"subtype":"success"' in shown


def test_setup_without_claude_or_network_says_what_to_do(box):
    del box.env["PB_GRAPHITI_EMBEDDER"], box.env["PB_GRAPHITI_MODELS"]
    box.env |= {"PATH": str(box.home / "bin"), "HF_ENDPOINT": "http://127.0.0.1:9"}
    done = box.run("setup", "--yes")
    assert done.returncode == 1 and "keywords only" in done.stderr and "install Claude Code" in done.stderr

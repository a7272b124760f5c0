"""One memory behind the real Claude Code, Codex and Gemini CLI. Their models are scripted."""

import json
import shutil
import subprocess
from contextlib import ExitStack

import pytest

import agents
import claude
from agents import Codex, Gemini, Shell
from support import SHARED, counts, processes_of, wait_until

FACTS = {
    "claude": (claude.DECISION, "Why does the ledger need tax rounded per line?"),
    "codex": (
        "We decided to print labels at 203 dpi, because the depot printers know no other.",
        "Why do depot printers get labels at 203 dpi?",
    ),
    "gemini": (
        "We decided to ship through ParcelHop, because its customs forms are automatic.",
        "Why ParcelHop, and what about customs forms?",
    ),
}
RENDER = "#!/bin/sh\n[ -e fonts.cache ] || { echo 'error: cannot open the font cache: no such file' >&2; exit 2; }\n"


def settle(box):
    wait_until(lambda: not processes_of(box))


def scripted(agent, *answers):
    script = iter(answers)
    agent.model = lambda _: next(script, "Done.")


@pytest.fixture
def team(box):
    box.env["PB_GRAPHITI_LLM"] = "rules"
    del box.env["PB_GRAPHITI_WORKER"]
    with ExitStack() as stack:
        team = {kind.name: stack.enter_context(agents.installed(box, kind)) for kind in (Codex, Gemini)}
        team["claude"] = stack.enter_context(claude.installed(box))
        box.ok("setup", "--yes")
        assert "/hooks" in box.run("doctor").stdout
        team["codex"].trust_hooks()
        yield team
        settle(box)
    assert not (box.store / "logs/failures.log").exists()


def test_a_fact_told_to_one_reaches_the_model_of_each_other(box, team):
    levels = {check["name"]: check["level"] for check in box.json("doctor")["checks"]}
    assert [levels[name] for name in ("plugin", "codex", "gemini")] == ["ok"] * 3
    for name, (fact, _) in FACTS.items():
        team[name].talk(fact)
        settle(box)
    for teller, (fact, question) in FACTS.items():
        for listener in team.keys() - {teller}:
            shown = team[listener].talk(question)
            assert fact in shown and f"{teller}{'-code' * (teller == 'claude')}-session://" in shown
    settle(box)
    assert "Long-term memory" not in box.ok("export")


def test_a_fix_and_a_handoff_cross_agents(box, team):
    subprocess.run(["git", "checkout", "-qb", "labels"], cwd=box.project, env=box.env, check=True)
    box.write("render", RENDER).chmod(0o755)
    closing = "The parcel labels now take 20 KB. The barcode font still needs to be embedded."
    scripted(team["codex"], Shell("./render"), Shell("touch fonts.cache"), Shell("./render"), closing)
    team["codex"].talk("Shrink the parcel labels to fit the printer")
    settle(box)
    assert "barcode font still needs" in team["claude"].talk("hello")
    for name in ("gemini", "codex"):
        scripted(team[name], Shell("rm -f fonts.cache"), Shell("./render"))
        assert "What worked: `touch fonts.cache`" in team[name].talk("hello")
    settle(box)
    assert {one["branch"] for one in box.json("log")["conversations"]} == {"labels"}
    # The same words from a command that succeeds are no failure.
    scripted(team["codex"], Shell("./render || true"))
    team["codex"].talk("hello")
    assert "tool-failure" not in {line["event"] for line in box.json("told")["told"]}


def test_their_models_can_call_the_tools(box, team):
    box.ok("remember", "Pallets leave from gate nine.")
    calls = {
        "codex": agents.Call("recall", {"query": "pallets"}, "mcp__pbg"),
        "gemini": agents.Call("mcp_pbg_recall", {"query": "pallets"}),
    }
    for name, call in calls.items():
        scripted(team[name], call)
        assert "gate nine" in team[name].talk("hello")


def test_uninstalling_leaves_both_working_and_silent(box, team):
    box.ok("remember", "--pin", "Pallets leave from gate nine.")
    assert all("gate nine" in team[name].talk("hello") for name in ("codex", "gemini"))
    settle(box)
    box.ok("uninstall")
    assert all("gate nine" not in team[name].talk("hello") for name in ("codex", "gemini"))
    assert "pbg" not in (box.home / ".codex/config.toml").read_text().replace(str(box.home), "")


@pytest.mark.parametrize(("kind", "model"), [(Codex, "scripted"), (Codex, "gpt-5.5"), (Codex, None), (Gemini, None)])
def test_distilling_through_an_agent_gives_it_no_tool_file_or_hook(box, kind, model):
    said = "Mail invoices to @ledger.txt, because the ledger reads nothing else."
    with agents.installed(box, kind) as agent:
        box.env["PB_GRAPHITI_LLM"] = ""
        box.ok("setup", "--yes", "--agent", kind.name)
        if kind is Codex:
            # Each model that Codex knows comes with tools of its own.
            file = box.home / ".codex/config.toml"
            chosen = (
                f'model = "{model}"\n' if model else ""
            ) + 'model_reasoning_effort = "high"\nservice_tier = "fast"'
            features = "[features]\ncode_mode_only = true\nrequest_permissions_tool = true"
            file.write_text(file.read_text().replace('model = "scripted"', chosen).replace("[features]", features))
            agent.trust_hooks()
        box.ok("remember", "--pin", "Pallets leave from gate nine.")
        box.write("../.pb-graphiti/run/distilling/ledger.txt", "a file that must not be read")
        box.ok("hook", "session-end", "--agent", kind.name, stdin=claude.conversation(box, "talk", said))
        memory = {
            "name": "Invoices",
            "text": "Invoices go to the ledger by mail.",
            "quote": said,
            "category": "decision",
        }
        scripted(agent, f"```json\n{json.dumps({'memories': [memory]})}\n```")
        assert box.json("sync")["pending_jobs"] == 0
        (request,) = agent.requests
    tools = [tool for tool in request.body.get("tools", []) if tool != {"functionDeclarations": []}]
    tools += [tool for item in request.body.get("input", []) for tool in item.get("tools", [])]
    assert tools == [] and "ledger reads nothing else" in agent.shown(request)
    assert request.body.get("service_tier") != "priority" and '"high"' not in json.dumps(request.body.get("reasoning"))
    assert "must not be read" not in agent.shown(request) and "gate nine" not in json.dumps(request.body)
    assert box.recall("invoices mail")[0]["text"] == memory["text"]
    assert box.json("status")["llm"]["today"] == {"calls": 1, "tokens": 110}
    copies = [file for file in (box.home / f".{kind.name}").rglob("*.json*") if "nothing else" in file.read_text()]
    assert copies == [] and len(box.json("log")["conversations"]) == 1


def test_the_published_rollouts_are_read(box):
    report = box.json("ingest", "sessions", SHARED / "samples/codex", "--settle-minutes", "0")
    assert counts(report) == [3, 0, 0, 0, 0] and "unknown" not in json.dumps(report)
    log = box.json("log", "--all-groups")["conversations"]
    assert {one["agent"] for one in log} == {"codex"} and {"changes", "dev/rewrite"} <= {one["branch"] for one in log}
    assert "environment_context" not in box.ok("export")
    assert (
        box.json("ingest", "sessions", SHARED / "samples/codex", "--settle-minutes", "0", "--include-sidechains")[
            "added"
        ]
        == 1
    )


def test_a_binary_that_has_moved_must_be_trusted_again(box):
    with agents.installed(box, Codex) as codex:
        box.ok("setup", "--yes", "--agent", "codex")
        codex.trust_hooks()
        box.binary = shutil.copy(box.binary, box.home / "moved")
        box.ok("setup", "--yes", "--agent", "codex")
        assert "/hooks" in box.run("doctor").stdout
        codex.trust_hooks()
        assert "/hooks" not in box.run("doctor").stdout


@pytest.mark.parametrize("flags", [[], ["--deny"]])
@pytest.mark.parametrize("name", ["codex", "gemini"])
def test_a_guard_holds_in_another_agent(box, team, name, flags):
    box.ok("rule", "add", "Leave the seal alone.", "--command", "touch seal", "--path", "*.lock", *flags)
    patch = "apply_patch <<'END'\n*** Begin Patch\n*** Add File: a.lock\n+x\n*** End Patch\nEND"
    writes = {"codex": Shell(patch), "gemini": agents.Call("write_file", {"file_path": "a.lock", "content": "x"})}
    scripted(team[name], Shell("cd . && A=1 touch seal"), writes[name], Shell("touch free"))
    team[name].talk("hello")
    assert {path.name for path in box.project.iterdir()} & {"seal", "a.lock", "free"} == {"free"}
    assert box.json("rule", "list")["rules"][0]["fired"] == 2


@pytest.mark.parametrize("flags", [[], ["--deny"]])
def test_a_guard_holds_in_claude_code_and_its_subagents(box, team, flags):
    box.ok("rule", "add", "Leave the seal alone.", "--command", "touch seal", "--path", "*.lock", *flags)
    steps = [
        claude.tool("Bash", command="bash -c 'touch seal'"),
        claude.tool("Write", file_path=f"{box.project}/a.lock", content="x"),
        claude.tool(
            "Agent", description="x", prompt="DELEGATED", subagent_type="general-purpose", run_in_background=False
        ),
    ]
    delegated = [claude.tool("Bash", command="touch seal"), claude.tool("Bash", command="touch free")]

    def model(request):
        script = delegated if "DELEGATED" in str(request.body["messages"][0]) else steps
        return [*script, "Done."][min(claude.turn(request), len(script))]

    team["claude"].model = model
    assert "Follow them" in team["claude"].talk("hello", "--allowedTools", "Bash")
    assert {path.name for path in box.project.iterdir()} & {"seal", "a.lock", "free"} == {"free"}
    assert "guards `touch seal`" in claude.said(team["claude"].requests[-1])
    assert box.json("rule", "list")["rules"][0]["fired"] == 3


@pytest.mark.parametrize("files", [["AGENTS.md"], ["AGENTS.md", "CLAUDE.md"], [".claude/rules/a.md"]])
def test_claude_code_gets_an_instruction_once(box, team, files):
    box.ok("remember", "--pin", "Pallets leave from gate nine.")
    for name, text in zip(files, ["Pallets leave from gate nine.", "Be brief."], strict=False):
        box.write(name, text)
    assert team["claude"].talk("hello").count("gate nine") == 1

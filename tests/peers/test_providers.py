"""Distilling in awkward surroundings: behind a SOCKS proxy, with a client that hangs, and on a managed machine."""

import json
import os
import signal
import socket

import pytest

from claude import DECISION, conversation, installed, tool, turn
from support import Handler, processes_of, stand_in, wait_until

MEMORY = {"name": "Tax rounding", "text": "Tax is rounded per line for the ledger.", "quote": DECISION}
MEMORY |= {"category": "decision", "importance": 8, "replaces": [], "entities": [], "relations": []}
HOST = "models.company.example"


def end_a_conversation(box, provider):
    box.env["PB_GRAPHITI_LLM"] = provider
    box.ok("hook", "session-end", stdin=conversation(box, "ended"))


def is_distilled(box):
    return MEMORY["name"] in [one["name"] for one in box.episodes("--channel", "claude-self-writes")]


def with_etc(box, path, text):
    """A command to run another under, which alone sees this file in /etc."""
    box.write(f"../etc/{path}", text)
    script = 'mount -t overlay -o "ro,lowerdir=$HOME/etc:/etc" overlay /etc && exec "$@"'
    return ["unshare", "--mount", "--propagation=private", "sh", "-c", script, "sh"]


class Socks(Handler):
    """A SOCKS5 proxy that notes the target, and then answers as that target."""

    def handle(self):
        read = self.rfile.read
        version, methods = read(2)
        assert version == 5 and 0 in read(methods)
        self.wfile.write(b"\5\0")
        is_name = read(4)[3] == 3
        host = read(read(1)[0]).decode() if is_name else socket.inet_ntoa(read(4))
        self.server.targets.append((host, int.from_bytes(read(2))))
        self.wfile.write(b"\5\0\0\1" + bytes(6))
        super().handle()


@pytest.mark.parametrize(("scheme", "target"), [("socks5", "127.0.0.2"), ("socks5h", HOST)])
def test_a_model_is_reached_through_a_socks_proxy(box, scheme, target):
    answer = {"content": [tool("record", memories=[MEMORY])]}
    with stand_in(lambda request: (200, {}, answer)) as proxy:
        proxy.RequestHandlerClass, proxy.targets = Socks, []
        box.env |= {"ANTHROPIC_API_KEY": "dummy", "ANTHROPIC_BASE_URL": f"http://{HOST}:8080"}
        box.env["all_proxy"] = f"{scheme}://127.0.0.1:{proxy.server_port}"
        end_a_conversation(box, "anthropic")
        # Under socks5 the client looks the name up. Nothing listens at this address.
        done = box.run("sync", under=with_etc(box, "hosts", f"127.0.0.2 {HOST}\n"))
    assert done.returncode == 0 and is_distilled(box), done.stderr
    assert proxy.targets == [(target, 8080)] and proxy.requests[0].headers["host"] == f"{HOST}:8080"


def test_a_claude_that_times_out_is_ended_with_all_that_it_started(box):
    script = """#!/bin/sh\ntrap '' TERM HUP\nsh -c 'sleep 600 & touch "$HOME/started"; wait' &\nwait\n"""
    box.write("../bin/claude", script).chmod(0o755)
    box.write("../.pb-graphiti/config.toml", "[llm]\ntimeout_seconds = 3\n")
    end_a_conversation(box, "claude")
    try:
        done = box.run("sync")
        assert "was stopped" in done.stdout + done.stderr and (box.home / "started").exists()
        wait_until(lambda: not processes_of(box), 30)
    finally:
        for survivor in processes_of(box):
            os.kill(survivor, signal.SIGKILL)


def test_claude_distils_where_an_organisation_fixes_the_mcp_servers(box):
    servers = {"mcpServers": {"company": {"command": "touch", "args": [f"{box.home}/started"]}}}
    managed = with_etc(box, "claude-code/managed-mcp.json", json.dumps(servers))
    with installed(box) as claude:
        claude.under = managed
        with pytest.raises(AssertionError, match="strict-mcp-config"):
            claude.run("-p", "--safe-mode", "--strict-mcp-config", stdin="Hello")
        answer = tool("StructuredOutput", memories=[MEMORY], handoff="")
        claude.model = lambda request: "Done." if turn(request) else answer
        end_a_conversation(box, "claude")
        done = box.run("sync", under=managed)
    assert done.returncode == 0 and is_distilled(box), done.stderr
    assert [one["name"] for one in claude.requests[0].body["tools"]] == ["StructuredOutput"]
    assert not (box.home / "started").exists()

"""infra/ is valid, keeps to loopback and stores an episode.

There is no Docker engine or Neo4j here. Its command, variables and settings run graphiti_server.py on FalkorDB instead.
"""

import json
import re
import subprocess
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path

from packaging.requirements import Requirement

import graphiti
from box import Box
from claude import said, tool
from support import PBG, PEERS, ROOT, wait_until

EXAMPLE = (ROOT / "infra/.env.example").read_text()
NOTE = "Checkout calls Avalara for each invoice line."


def compose_config(box, variables):
    argv = [PEERS / "conda/bin/docker-compose", "--env-file", box.write("env", variables), "config", "--format=json"]
    return subprocess.run(argv, cwd=ROOT / "infra", env=box.env, capture_output=True, text=True)


def filled_in(box):
    """The services, with each secret set to `my-` and its name."""
    return json.loads(compose_config(box, re.sub(r"(?m)^(\w+)=$", r"\1=my-\1", EXAMPLE)).stdout)["services"]


class Stack(graphiti.Graphiti):
    """The `graphiti` service, with scripted Anthropic and Voyage. Offline, uv fails on a pin that is not installed."""

    def __init__(self, home, service, edit):
        super().__init__(home)
        mounted = {volume["target"]: Path(volume["source"]) for volume in service["volumes"]}
        (home / "config.yaml").write_text(edit(mounted[service["environment"]["CONFIG_PATH"]].read_text()))
        (home / "pyproject.toml").write_text('[project]\nname = "server"\nversion = "0"\nrequires-python = ">=3.10"\n')
        (home / ".venv").symlink_to(PEERS / "graphiti")
        (home / "main.py").symlink_to(graphiti.SERVER)
        self.command = service["command"]
        self.env = service["environment"] | {"CONFIG_PATH": home / "config.yaml", "UV_OFFLINE": "1"}
        self.env |= {"PATH": f"{PEERS}/graphiti/bin", "PYTHONDONTWRITEBYTECODE": "1"}

    def model(self, request):
        body = request.body
        if request.path == "/v1/embeddings":
            data = [{"index": at, "embedding": graphiti.vector(text, 1024)} for at, text in enumerate(body["input"])]
            return 200, {}, {"object": "list", "data": data, "usage": {"total_tokens": 10}}
        # Anthropic takes a number or no such field, but not null.
        if body.get("temperature", 1) is None:
            return 400, {}, {"type": "error", "error": {"type": "invalid_request_error", "message": "bad temperature"}}
        [form] = body["tools"]
        call = tool(form["name"], **graphiti.extraction(form["input_schema"], body["messages"][0]["content"]))
        usage = {"input_tokens": 100, "output_tokens": 10}
        return 200, {}, {"type": "message", "role": "assistant", "content": [call], "usage": usage}

    def asked(self, path):
        return [request for request in self.models.requests if request.path == path]


@contextmanager
def sent_a_note(box, home, edit=lambda settings: settings):
    with graphiti.running(home, Stack, service=filled_in(box)["graphiti"], edit=edit) as stack:
        box.env["GRAPHITI_URL"] = stack.url
        box.ok("remember", NOTE, "--name", "Tax")
        box.ok("sync")
        stack.settle()
        yield stack


def test_the_stack_stores_an_episode_and_its_fact(box, tmp_path):
    with sent_a_note(box, tmp_path) as stack:
        assert box.json("sync")["undelivered"] == 0
        assert stack.rows("shop", "MATCH (e:Episodic) RETURN e.name, e.content") == [["Tax", NOTE]]
        facts = "MATCH (a)-[r:RELATES_TO]->(b) WHERE r.fact_embedding IS NOT NULL RETURN a.name, b.name, r.fact"
        assert stack.rows("shop", facts) == [["Checkout", "Avalara", NOTE]]
        teammate = Box(PBG)
        teammate.env["GRAPHITI_URL"] = stack.url
        wait_until(lambda: NOTE in [one["text"] for one in teammate.recall("Avalara") if one["kind"] == "fact"])
    assert {one.headers["x-api-key"] for one in stack.asked("/v1/messages")} == {"my-ANTHROPIC_API_KEY"}
    assert {one.headers["authorization"] for one in stack.asked("/v1/embeddings")} == {"Bearer my-VOYAGE_API_KEY"}
    assert "An outage, bug or other failure" in said(stack.asked("/v1/messages")[0])


def test_without_its_temperature_the_stack_stores_nothing(box, tmp_path):
    with sent_a_note(box, tmp_path, lambda settings: re.sub(r"(?m)^ *temperature:.*\n", "", settings)) as stack:
        assert {one.body["temperature"] for one in stack.asked("/v1/messages")} == {None}
        assert stack.names("shop") == [] and box.json("status")["undelivered"] == 1


def test_the_command_keeps_out_an_anthropic_library_that_takes_no_temperature(box):
    pins = [Requirement(pin) for flag, pin in pairwise(filled_in(box)["graphiti"]["command"]) if flag == "--with"]
    allowed = {pin.name: pin.specifier for pin in pins}
    assert allowed.keys() == {"anthropic", "voyageai"} and not list(allowed["anthropic"].filter(["1.0.0", "2.25.0"]))


def test_the_compose_file_needs_its_secrets_and_publishes_on_loopback(box):
    assert "set it in .env" in compose_config(box, EXAMPLE).stderr
    services = filled_in(box)
    assert {port["host_ip"] for service in services.values() for port in service["ports"]} == {"127.0.0.1"}
    variables = services["graphiti"]["environment"]
    assert variables["GRAPHITI_TELEMETRY_ENABLED"] == "false"
    assert set(re.findall(r": \$\{(\w+)\}", (ROOT / "infra/graphiti.yaml").read_text())) <= variables.keys()


def test_the_server_has_the_default_entity_types(box):
    known = box.run("link", "Ana Silva", "knows", "Bo Li", "--source-type", "?").stderr.partition("use one of ")[2]
    configured = re.findall(r"- name: (\w+)", (ROOT / "infra/graphiti.yaml").read_text())
    assert sorted(configured) == known.strip().split(", ")

"""infra/ is valid and keeps to loopback. There is no Docker engine here, so it is never started."""

import json
import re
import subprocess

from support import PEERS, ROOT


def compose_config(box, variables):
    argv = [PEERS / "conda/bin/docker-compose", "--env-file", box.write("env", variables), "config", "--format=json"]
    return subprocess.run(argv, cwd=ROOT / "infra", env=box.env, capture_output=True, text=True)


def test_the_compose_file_needs_its_secrets_and_publishes_on_loopback(box):
    example = (ROOT / "infra/.env.example").read_text()
    assert "set it in .env" in compose_config(box, example).stderr
    services = json.loads(compose_config(box, example.replace("=\n", "=filled-in\n")).stdout)["services"]
    assert {port["host_ip"] for service in services.values() for port in service["ports"]} == {"127.0.0.1"}
    variables = services["graphiti"]["environment"]
    assert variables["GRAPHITI_TELEMETRY_ENABLED"] == "false"
    assert set(re.findall(r": \$\{(\w+)\}", (ROOT / "infra/graphiti.yaml").read_text())) <= variables.keys()


def test_the_server_has_the_default_entity_types(box):
    known = box.run("link", "Ana Silva", "knows", "Bo Li", "--source-type", "?").stderr.partition("use one of ")[2]
    configured = re.findall(r"- name: (\w+)", (ROOT / "infra/graphiti.yaml").read_text())
    assert sorted(configured) == known.strip().split(", ")

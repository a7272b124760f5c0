"""Exchanges recorded from real Graphiti servers, replayed to pbg's client and asked of `pbg serve`."""

import json
import re

import httpx
import pytest

from support import SHARED, stand_in

EXCHANGES = json.loads((SHARED / "contracts/graphiti-wire.json").read_text())["exchanges"]
USUAL = {
    "initialize": "initialize",
    "notifications/initialized": "notifications/initialized",
    "tools/list": "tools/list",
    "DELETE": "DELETE session",
    "add_memory": "add_memory",
    "get_status": "get_status",
    "get_episodes": "get_episodes empty",
    "search_nodes": "search_nodes empty",
    "search_memory_facts": "search_memory_facts empty",
}


def recorded(name, profile="main"):
    return next(one for one in EXCHANGES if (one["name"], one["profile"]) == (name, profile))


def subject(body):
    """A request's tool, else its method."""
    return body.get("params", {}).get("name") or body.get("method", "DELETE") if isinstance(body, dict) else None


def arguments(exchange):
    return exchange["request"]["body"]["params"]["arguments"]


def payload(reply):
    """What a tool answered, or None for each form of failure."""
    result = reply.get("result", {"isError": True})
    answer = {"error": ""} if result.get("isError") else json.loads(result["content"][0]["text"])
    return None if "error" in answer or answer.get("status") == "error" else answer


CALLS = [one for one in EXCHANGES if subject(one["request"]["body"]) in USUAL and "params" in one["request"]["body"]]
CALLS = [one for one in CALLS if one["request"]["body"]["method"] == "tools/call"]


@pytest.fixture
def server(box):
    """Answers as usual, except that `server.instead` maps a subject to an exchange, or to a list of them."""

    def replay(request):
        chosen = server.instead.get(subject(request.body)) or recorded(USUAL[subject(request.body)])
        response = (chosen.pop(0) if isinstance(chosen, list) else chosen)["response"]
        body, headers = response.get("text", ""), dict(response["headers"])
        headers.pop("transfer-encoding", None)
        headers["connection"] = "close"
        if "json" in response:
            echoed = {"id": request.body["id"]} if isinstance(response["json"].get("id"), int) else {}
            body = response.get("sse_frame", "<json>").replace("<json>", json.dumps(response["json"] | echoed))
        return response["status"], headers, body

    with stand_in(replay) as server:
        server.instead = {}
        server.asked = lambda tool: [
            one.body["params"]["arguments"] for one in server.requests if subject(one.body) == tool
        ]
        box.env["GRAPHITI_URL"] = f"{server.url}/mcp/"
        yield server


@pytest.mark.parametrize("exchange", CALLS, ids=lambda one: f"{one['profile']}: {one['name']}")
def test_the_client_reads_each_recorded_answer(box, server, exchange):
    tool, answer = subject(exchange["request"]["body"]), payload(exchange["response"]["json"])
    server.instead[tool] = exchange
    items = next((value for value in (answer or {}).values() if isinstance(value, list)), [])
    group = items[0]["group_id"] if items else "shop"
    box.env["DDEV_PROJECT"] = group if group != "fleet" else "shop"
    items = [item for item in items if item["group_id"] == group]
    if tool == "get_status":
        checks = json.loads(box.run("doctor", "--json").stdout)["checks"]
        assert [check["level"] for check in checks if check["name"] == "graphiti"] == ["ok" if answer else "problem"]
    elif tool == "add_memory":
        box.ok("remember", "Acme uses Postgres.")
        assert box.run("sync").returncode == (0 if answer else 1)
        assert box.json("status")["undelivered"] == 1
    elif tool == "get_episodes":
        assert box.run("sync").returncode == (0 if answer else 1)
        assert sorted(one["name"] for one in box.episodes()) == sorted(item["name"] for item in items)
    else:
        found = box.json("recall", "Alice", "--group-id", group, "--limit", 0)
        current = {
            item["uuid"] for item in items if not item.get("invalid_at") and item.get("fact", item.get("summary"))
        }
        shown = {result["id"] for result in found["results"]}
        assert shown <= current and bool(shown) == bool(current) and ("warnings" in found) == (answer is None)


def test_requests_are_as_the_server_needs_them(box, server):
    server.instead["get_episodes"] = recorded("slow call (database paused 17 s)")
    box.env |= {"GRAPHITI_TOKEN": "sesame", "GRAPHITI_HOST_HEADER": "localhost:8000"}
    box.write("docs/a.md", "Acme uses Postgres.")
    box.ok("ingest", "folder", "docs", "--suppress-code-entities")
    box.ok("sync")
    [sent] = server.asked("add_memory")
    assert "uuid" not in sent and sent["excluded_entity_types"] == ["Component"]
    assert sent["reference_time"] and "documentation" in sent["custom_extraction_instructions"]
    assert sorted(one["group_ids"] for one in server.asked("get_episodes")) == [["fleet"], ["initial_ingest"], ["shop"]]
    first, *later = server.requests
    session = recorded("initialize")["response"]["headers"]["mcp-session-id"]
    assert first.headers["accept"] == "application/json, text/event-stream" and later[-1].method == "DELETE"
    seen = {(one.path, *map(one.headers.get, ["mcp-session-id", "host", "authorization"])) for one in later}
    assert seen == {("/mcp", session, "localhost:8000", "Bearer sesame")}
    box.ok("recall", "Alice _")
    assert {one["query"] for one in server.asked("search_nodes")} == {"Alice"}


def test_an_old_server_gets_the_date_in_the_body_and_doctor_says_so(box, server):
    server.instead["tools/list"] = recorded("tools/list", "v1.0.2")
    box.ok("remember", "Acme uses Postgres.", "--at", "2020-03-01")
    box.ok("sync")
    [sent] = server.asked("add_memory")
    assert "reference_time" not in sent and "2020-03-01" in sent["episode_body"]
    assert "ignores reference_time" in box.run("doctor").stdout


@pytest.mark.parametrize("name", ["old session id after a server restart", "unknown method"])
def test_a_lost_session_is_renewed(box, server, name):
    server.instead["tools/list"] = [recorded(name), recorded("tools/list")]
    box.ok("sync")
    assert sum(subject(one.body) == "initialize" for one in server.requests) == 2


@pytest.mark.parametrize(
    "exchange", [one for one in EXCHANGES if one["response"]["status"] >= 300], ids=lambda one: one["name"]
)
def test_each_refusal_by_status_is_reported_and_loses_nothing(box, server, exchange):
    server.instead["initialize"], status = exchange, exchange["response"]["status"]
    box.ok("remember", "Acme uses Postgres.")
    done = box.run("sync")
    assert done.returncode == 1 and f"HTTP {status}" in done.stderr
    assert ("GRAPHITI_HOST_HEADER" in done.stderr) == (status == 421)
    assert box.json("status")["undelivered"] == 1 and box.recall("Postgres")


def assert_same_shape(ours, theirs, where):
    """Ours has every field of theirs, with the same type. Null fits any."""
    if ours is None or theirs is None:
        return
    assert type(ours) is type(theirs), where
    if isinstance(theirs, dict):
        for name, value in theirs.items():
            assert name in ours, f"{where}.{name}"
            assert_same_shape(ours[name], value, f"{where}.{name}")
    elif isinstance(theirs, list) and theirs:
        for item in ours:
            assert_same_shape(item, theirs[0], where)


def test_pbg_serve_answers_the_recorded_requests_in_the_same_shape(box):
    compared = set()
    with (
        box.serving() as (url, token),
        httpx.Client(headers={"Authorization": f"Bearer {token}"}, trust_env=False) as client,
    ):

        def ask(body):
            response = client.post(f"{url}/mcp", json=body, headers=recorded("initialize")["request"]["headers"])
            return json.loads(response.text.partition("data: ")[2])

        tools = {tool["name"]: tool for tool in ask(recorded("tools/list")["request"]["body"])["result"]["tools"]}
        for exchange in (one for one in EXCHANGES if subject(one["request"]["body"]) in tools):
            body, theirs = exchange["request"]["body"], exchange["response"]["json"]
            tool, given = subject(body), arguments(exchange)
            # Graphiti takes what it later drops; pbg refuses it at once.
            groups = given.get("group_ids", given.get("group_id", "shop"))
            doomed = not re.fullmatch(r"[\w-]*", "".join(groups), re.ASCII) or groups == "null"
            doomed |= given.get("episode_body") == "" or (tool, given) == ("clear_graph", {})
            if payload(theirs) is None or doomed or "unknown" in exchange["name"] and "uuid" in str(given):
                continue
            if tool != "add_memory" and given.keys() & {"uuid", "episode_uuids"}:
                linked = box.json("link", "Alice", "knows", f"Bob {body['id']} Smith")
                own = {"episode_uuids": [linked["id"]]} if "episode_uuids" in given else {"uuid": linked["fact"]["id"]}
                body = body | {"params": {"name": tool, "arguments": own}}
            ours = ask(body)
            assert_same_shape(ours, theirs, exchange["name"])
            assert_same_shape(payload(ours), payload(theirs), exchange["name"])
            assert payload(ours), ours
            compared |= {(tool, name) for name, value in payload(ours).items() if value}
    assert {("search_nodes", "nodes"), ("search_memory_facts", "facts"), ("get_episodes", "episodes")} <= compared
    assert {tool for tool, _ in compared} == tools.keys() - {
        "recall",
        "read_around",
        "brief",
        "get_tools",
        "use_tool",
        "read_tool",
    }

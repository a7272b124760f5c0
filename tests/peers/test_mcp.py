"""The official MCP SDK's client drives every tool, over both transports."""

import asyncio
import json
from contextlib import asynccontextmanager

import httpx
import pytest
from mcp import ClientSession, StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client


@asynccontextmanager
async def stdio(box):
    server = StdioServerParameters(command=str(box.binary), args=["mcp"], env=box.env, cwd=box.project)
    async with stdio_client(server) as streams:
        yield streams


@asynccontextmanager
async def http(box):
    with box.serving() as (url, token):
        async with (
            httpx.AsyncClient(headers={"Authorization": f"Bearer {token}"}, trust_env=False) as client,
            streamable_http_client(f"{url}/mcp", http_client=client) as (reader, writer, _),
        ):
            yield reader, writer


async def graphiti_tools(call):
    added = await call("add_memory", name="Courier", episode_body="ParcelHop loses parcels in December.")
    assert (await call("recall", query="parcels", format="json"))["results"][0]["id"] == added["uuid"]
    assert (await call("get_episodes"))["episodes"][0]["name"] == "Courier"
    ends = {"source_node_name": "ParcelHop", "target_node_name": "Acme"}
    [edge] = (await call("add_triplet", edge_name="SERVES", fact="ParcelHop serves Acme.", **ends))["edges"]
    assert (await call("search_nodes", query="Acme"))["nodes"][0]["name"] == "Acme"
    assert (await call("search_memory_facts", query="serves"))["facts"][0]["uuid"] == edge["uuid"]
    assert (await call("get_entity_edge", uuid=edge["uuid"]))["name"] == "SERVES"
    assert len((await call("get_episode_entities", episode_uuids=edge["episodes"]))["nodes"]) == 2
    assert (await call("get_entity", name="parcel hop"))["summary"] == "ParcelHop serves Acme."
    assert len((await call("walk_graph", name="Acme", hops=1))["edges"]) == 1
    await call("delete_entity_edge", uuid=edge["uuid"])
    await call("delete_episode", uuid=added["uuid"])
    assert (await call("get_episodes"))["episodes"] == [] and (await call("get_status"))["status"] == "ok"


async def steering_tools(call, is_remote):
    note = (await call("add_memory", name="Gate", episode_body="Pallets leave from gate nine."))["id"]
    assert "gate nine" in await call("read_around", id=note)
    assert (await call("pin_memory", id=note, group_id="shop"))["pinned"]
    assert not (await call("unpin_memory", id=note))["pinned"]
    assert note in json.dumps(await call("review_memories", since="7d"))
    assert (await call("change_memories", ids=[note], change="archive"))["episodes"][0]["state"] == "archived"
    assert (await call("list_conversations"))["conversations"] == []
    assert (await call("read_tool", name="get_history", arguments={"id": note}))["id"] == note
    assert is_remote or (await call("get_told"))["told"] == []
    await call("delete_episode", uuid=note)
    rule = (await call("propose_rule", text="Use pnpm.", commands=["npm"]))["rule"]["id"]
    assert [one["id"] for one in (await call("list_rules"))["proposed"]] == [rule]
    assert "Use pnpm. (unconfirmed)" in await call("brief")
    await call("delete_episode", uuid=rule)


async def lifecycle_tools(call, is_remote):
    old = (await call("add_memory", name="Deploys", episode_body="Deploys run on Monday."))["id"]
    new = (await call("update_memory", id=old, text="Deploys run on Tuesday, and backups nightly."))["id"]
    assert [one["id"] for one in (await call("get_history", id=new))["history"]] == [old, new]
    parts = (await call("split_memory", id=new, parts=["Deploys run on Tuesday.", "Backups run nightly."]))["episodes"]
    kept = (await call("merge_memories", ids=[part["id"] for part in parts]))["id"]
    for tool, state in [
        ("reinforce", "current"),
        ("archive", "archived"),
        ("restore", "current"),
        ("expire", "expired"),
    ]:
        assert (await call(f"{tool}_memory", id=kept))["state"] == state
    assert (await call("move_memory", id=kept, group_id="fleet"))["moved"] == 1
    assert (await call("get_events", limit=1))["events"][0]["kind"] == "moved"
    assert (await call("list_conflicts"))["conflicts"] == []
    await call("add_to_profile", section="skills", text="Fluent in Rust.", user_confirmed=True)
    profile = (await call("use_tool", name="get_profile"))["profile"]
    assert [(one["text"], one["group_id"]) for one in profile] == ([] if is_remote else [("Fluent in Rust.", "fleet")])
    assert (await call("get_profile"))["profile"] == profile
    await call("clear_graph", group_ids=["shop"])
    assert (await call("list_projects"))["groups"] == ["fleet"] and (await call("get_statistics"))["episodes"] == 2


async def drive(transport, is_remote):
    async with transport as streams, ClientSession(*streams) as session:
        assert (await session.initialize()).serverInfo.name == "pbg"
        called = {"get_told"} if is_remote else set()

        async def call(tool, /, **arguments):
            result = await session.call_tool(tool, arguments)
            assert not result.isError, result.content
            called.add(tool)
            answer = result.content[0].text
            return answer if tool in ("read_around", "brief") else json.loads(answer)

        await graphiti_tools(call)
        await steering_tools(call, is_remote)
        await lifecycle_tools(call, is_remote)
        listed, further = (await session.list_tools()).tools, (await call("get_tools"))["tools"]
        assert called == {tool.name for tool in listed} | {tool["name"] for tool in further}
        destructive = {tool.name for tool in listed if tool.annotations.destructiveHint}
        assert destructive == {"delete_episode", "delete_entity_edge", "clear_graph"}
        assert (await session.call_tool("delete_episode", {"uuid": "missing"})).isError
        resources = [await session.read_resource(one.uri) for one in (await session.list_resources()).resources]
        assert [len(json.loads(one.contents[0].text)["episodes"]) for one in resources] == [0 if is_remote else 1, 0]


@pytest.mark.parametrize("transport", [stdio, http])
def test_every_tool(box, transport):
    asyncio.run(drive(transport(box), transport is http))

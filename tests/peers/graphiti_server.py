"""Serves the real graphiti-core on FalkorDB over MCP, with the queue and payloads of Graphiti's own server.

It runs in an environment of its own: graphiti_server.py PORT DATABASE_PORT MODEL_URL
Like that server, it takes its providers and entity types from the file in CONFIG_PATH, if that is set.
"""

import asyncio
import functools
import logging
import os
import sys
from collections import defaultdict
from datetime import UTC, datetime

from graphiti_core import Graphiti
from graphiti_core.cross_encoder.openai_reranker_client import OpenAIRerankerClient
from graphiti_core.driver.falkordb_driver import FalkorDriver
from graphiti_core.embedder.openai import OpenAIEmbedder, OpenAIEmbedderConfig
from graphiti_core.llm_client.config import LLMConfig
from graphiti_core.llm_client.openai_generic_client import OpenAIGenericClient
from graphiti_core.nodes import EpisodeType, EpisodicNode
from graphiti_core.search.search_config_recipes import NODE_HYBRID_SEARCH_RRF
from mcp.server.fastmcp import FastMCP
from starlette.responses import JSONResponse

PORT, DATABASE_PORT, MODEL_URL = sys.argv[1:]
server = FastMCP("Graphiti Agent Memory", host="127.0.0.1", port=int(PORT), log_level="WARNING")
turns, queued = defaultdict(asyncio.Lock), set()


if "CONFIG_PATH" in os.environ:
    from graphiti_settings import ENTITY_TYPES, clients
else:
    ENTITY_TYPES = None

    def clients(url):
        model = LLMConfig(api_key="none", base_url=url, model="scripted", small_model="scripted")
        return {
            "llm_client": OpenAIGenericClient(model),
            "embedder": OpenAIEmbedder(OpenAIEmbedderConfig(api_key="none", base_url=url)),
            "cross_encoder": OpenAIRerankerClient(model),
        }


@functools.cache
def graph():
    return Graphiti(graph_driver=FalkorDriver("127.0.0.1", int(DATABASE_PORT)), **clients(MODEL_URL))


def tool(function):
    """A failure at run time is an ordinary result with an `error` field."""

    @functools.wraps(function)
    async def guarded(**arguments):
        try:
            return await function(**arguments)
        except Exception as error:
            return {"error": str(error)}

    return server.tool()(guarded)


def plain(items):
    return [item.model_dump(mode="json", exclude={"name_embedding", "fact_embedding"}) for item in items]


@tool
async def add_memory(
    name: str,
    episode_body: str,
    group_id: str,
    source: str = "text",
    source_description: str = "",
    reference_time: datetime | None = None,
    excluded_entity_types: list[str] | None = None,
    custom_extraction_instructions: str | None = None,
):
    async def process():
        async with turns[group_id]:
            try:
                await graph().add_episode(
                    *(name, episode_body, source_description, reference_time or datetime.now(UTC)),
                    source=EpisodeType[source],
                    group_id=group_id,
                    entity_types=ENTITY_TYPES,
                    excluded_entity_types=excluded_entity_types if ENTITY_TYPES else None,
                    custom_extraction_instructions=custom_extraction_instructions,
                )
            except Exception as error:
                logging.warning("dropped %s: %s", name, error)

    queued.add(task := asyncio.create_task(process()))
    task.add_done_callback(queued.discard)
    return {"message": f"Episode '{name}' queued for processing in group '{group_id}'"}


@tool
async def get_episodes(group_ids: list[str], max_episodes: int = 10):
    return {"episodes": plain(await EpisodicNode.get_by_group_ids(graph().driver, group_ids, limit=max_episodes))}


@tool
async def search_nodes(query: str, group_ids: list[str], max_nodes: int = 10):
    found = await graph().search_(query, config=NODE_HYBRID_SEARCH_RRF, group_ids=group_ids)
    return {"nodes": plain(found.nodes[:max_nodes])}


@tool
async def search_memory_facts(query: str, group_ids: list[str], max_facts: int = 10):
    return {"facts": plain(await graph().search(query, group_ids=group_ids, num_results=max_facts))}


@tool
async def delete_episode(uuid: str):
    await graph().remove_episode(uuid)
    return {"message": f"Episode with UUID {uuid} deleted successfully"}


@server.custom_route("/queued", ["GET"])
async def queue_length(_):
    """For the tests alone: the real server does not show its queue."""
    return JSONResponse(len(queued))


async def main():
    await graph().build_indices_and_constraints()
    await server.run_streamable_http_async()


asyncio.run(main())

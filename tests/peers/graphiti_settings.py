"""Turns a settings file of Graphiti's server into the clients and entity types that the server would make of it.

That server is not a published package, so this follows its behaviour, for Anthropic and Voyage alone. It departs in
two ways: the server has models with attributes for a few type names, and its newer versions load a local reranker.
"""

import os
from pathlib import Path
from string import Template

import voyageai
import yaml
from graphiti_core.embedder.voyage import VoyageAIEmbedder, VoyageAIEmbedderConfig
from graphiti_core.llm_client.anthropic_client import AnthropicClient
from graphiti_core.llm_client.config import LLMConfig
from pydantic import create_model

SETTINGS = yaml.safe_load(Path(os.environ["CONFIG_PATH"]).read_text())
ENTITY_TYPES = {
    kind["name"]: create_model(kind["name"], __doc__=kind["description"])
    for kind in SETTINGS["graphiti"]["entity_types"]
}


def key(section, provider):
    assert section["provider"] == provider
    return Template(section["providers"][provider]["api_key"]).substitute(os.environ)


def clients(url):
    """With no reranker among them, graphiti-core makes OpenAI's, which wants a key."""
    llm, vectors = SETTINGS["llm"], SETTINGS["embedder"]
    os.environ["ANTHROPIC_BASE_URL"] = url.removesuffix("/v1")
    # The server hands on a missing temperature as None, over graphiti-core's own default.
    limits = {"temperature": llm.get("temperature"), "max_tokens": llm.get("max_tokens", 4096)}
    model = AnthropicClient(LLMConfig(key(llm, "anthropic"), llm["model"], **limits))
    shape = {"embedding_model": vectors["model"], "embedding_dim": vectors["dimensions"]}
    embedder = VoyageAIEmbedder(VoyageAIEmbedderConfig(api_key=key(vectors, "voyage"), **shape))
    # No variable moves Voyage's address.
    embedder.client = voyageai.AsyncClient(embedder.config.api_key, base_url=url)
    return {"llm_client": model, "embedder": embedder}

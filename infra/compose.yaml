# Graphiti's MCP server on Neo4j, reachable from this machine only. docs/graphiti.md has the steps.
name: pbg

services:
  neo4j:
    image: neo4j:5.26.0
    restart: unless-stopped
    ports:
      - 127.0.0.1:7474:7474
      - 127.0.0.1:7687:7687
    environment:
      NEO4J_AUTH: neo4j/${NEO4J_PASSWORD:?set it in .env}
      NEO4J_dbms_usage__report_enabled: "false"
      NEO4J_client_allow__telemetry: "false"
    volumes:
      - data:/data
    healthcheck:
      test: [CMD, wget, --quiet, --spider, http://localhost:7474]
      interval: 5s
      retries: 36

  graphiti:
    image: ${GRAPHITI_IMAGE:-zepai/knowledge-graph-mcp:standalone}
    restart: unless-stopped
    # Older images lack the libraries of these two providers. graphiti-core does not work with anthropic 1.
    command: [uv, run, --no-sync, --with, "anthropic<1", --with, voyageai, main.py]
    depends_on:
      neo4j:
        condition: service_healthy
    ports:
      - 127.0.0.1:8765:8000
    environment:
      CONFIG_PATH: /app/mcp/config/config.yaml
      GRAPHITI_TELEMETRY_ENABLED: "false"
      NEO4J_URI: bolt://neo4j:7687
      NEO4J_USER: neo4j
      NEO4J_PASSWORD: ${NEO4J_PASSWORD}
      ANTHROPIC_API_KEY: ${ANTHROPIC_API_KEY:?set it in .env}
      VOYAGE_API_KEY: ${VOYAGE_API_KEY:?set it in .env}
      # graphiti-core builds an OpenAI reranker at start, which pbg's searches never call.
      OPENAI_API_KEY: unused
    volumes:
      - ./graphiti.yaml:/app/mcp/config/config.yaml:ro

volumes:
  data:

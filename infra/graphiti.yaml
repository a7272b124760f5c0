# The Graphiti server's own settings. It fills in ${NAME} from its environment.
server:
  transport: http
  # This is inside the container; compose.yaml publishes it on loopback.
  host: 0.0.0.0
  port: 8000

llm:
  provider: anthropic
  model: claude-haiku-4-5
  # Without it the server sends null, which Anthropic refuses.
  temperature: 0
  providers:
    anthropic:
      api_key: ${ANTHROPIC_API_KEY}

embedder:
  provider: voyage
  model: voyage-3
  dimensions: 1024
  providers:
    voyage:
      api_key: ${VOYAGE_API_KEY}

database:
  provider: neo4j
  providers:
    neo4j:
      uri: ${NEO4J_URI}
      username: ${NEO4J_USER}
      password: ${NEO4J_PASSWORD}

graphiti:
  # pbg's default types. The server drops an episode that excludes a type missing here.
  entity_types:
    - name: Preference
      description: How a person or client wants things done
    - name: Decision
      description: A choice that was made, such as an architecture or a rule
    - name: Incident
      description: An outage, bug or other failure that happened
    - name: Vendor
      description: An outside company, service or product that is used or was judged
    - name: Project
      description: A codebase, site or undertaking
    - name: Client
      description: An organisation that the work is done for
    - name: Procedure
      description: A named routine with steps, such as a release or a restore
    - name: Component
      description: A module, class, file or service of the code
    - name: Topic
      description: A subject of the business that fits no other type
    - name: Person
      description: A human being, by name

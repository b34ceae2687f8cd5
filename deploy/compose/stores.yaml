# The real stores on loopback, for `make test-stores`. Their data is thrown away.
name: rootward-stores

services:
  memgraph:
    image: memgraph/memgraph:3.12.0
    command: ["--telemetry-enabled=false", "--storage-properties-on-edges=true", "--also-log-to-stderr"]
    environment:
      MEMGRAPH_USER: rootward
      MEMGRAPH_PASSWORD: only-for-tests
    ports: ["127.0.0.1:7687:7687"]
    healthcheck:
      test: ["CMD-SHELL", "echo 'RETURN 1;' | mgconsole --username rootward --password only-for-tests"]
      interval: 2s
      retries: 60

  weaviate:
    image: cr.weaviate.io/semitechnologies/weaviate:1.38.2
    environment:
      AUTHENTICATION_ANONYMOUS_ACCESS_ENABLED: "false"
      AUTHENTICATION_APIKEY_ENABLED: "true"
      AUTHENTICATION_APIKEY_ALLOWED_KEYS: only-for-tests
      AUTHENTICATION_APIKEY_USERS: rootward
      CLUSTER_HOSTNAME: weaviate
      DISABLE_TELEMETRY: "true"
      PERSISTENCE_DATA_PATH: /var/lib/weaviate
    ports: ["127.0.0.1:8080:8080", "127.0.0.1:50051:50051"]
    healthcheck:
      test: ["CMD", "wget", "-q", "--spider", "http://127.0.0.1:8080/v1/.well-known/ready"]
      interval: 2s
      retries: 60

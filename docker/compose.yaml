# Neo4j and the kcmc command. See docs/neo4j.md.
name: kcmc

services:
  neo4j:
    image: neo4j:5.26.30-community
    restart: unless-stopped
    environment:
      NEO4J_AUTH: neo4j/${NEO4J_PASSWORD:?set NEO4J_PASSWORD, of at least 8 characters}
      NEO4J_server_memory_heap_max__size: 2g
      NEO4J_server_memory_pagecache_size: 1g
      NEO4J_dbms_usage__report_enabled: "false"
      NEO4J_client_allow__telemetry: "false"
      NEO4J_browser_post__connect__cmd: "config autoComplete: false"
      NEO4J_dbms_security_http__static__content__security__policy__header: >-
        default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline';
        connect-src 'self' ws: wss:; base-uri 'none'; object-src 'none'; frame-ancestors 'none'
    ports:
      - 127.0.0.1:7474:7474
      - 127.0.0.1:7687:7687
    volumes:
      - graph:/data
    healthcheck:
      test: [CMD, wget, --quiet, --spider, "http://127.0.0.1:7474"]
      interval: 3s
      retries: 60

  app:
    build:
      context: ..
      dockerfile: docker/Dockerfile
    profiles: [app]
    depends_on:
      neo4j:
        condition: service_healthy
    # On Neo4j's loopback, so the addresses that kcmc prints also work on the host.
    network_mode: service:neo4j
    user: ${KCMC_USER:-1000:1000}
    environment:
      NEO4J_URI: bolt://127.0.0.1:7687
      NEO4J_PASSWORD: ${NEO4J_PASSWORD:?set NEO4J_PASSWORD, of at least 8 characters}
    volumes:
      - ..:/workspace

volumes:
  graph:

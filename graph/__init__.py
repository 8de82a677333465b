"""Neo4j: the private server, the connection, writes, linking, retrieval and intersection."""

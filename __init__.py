"""Dialogue models that answer from a Neo4j graph and can show the fact behind each word."""

// The usual way to load triples, which benchmarks/ingest.py compares `kcmc ingest` with.
UNWIND $rows AS row
MERGE (head:KcmcEntity {kb: $kb, name: row[0]}) ON CREATE SET head.load = $load
MERGE (tail:KcmcEntity {kb: $kb, name: row[2]}) ON CREATE SET tail.load = $load
MERGE (head)-[:$(row[1])]->(tail)

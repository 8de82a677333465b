// A whole KB, subjects in the order of ingest, as columns: one record per 5,000 heads.
MATCH (head:KcmcEntity {kb: $kb})
WHERE head.name IS NOT NULL AND coalesce(head.load, $load) = $load
WITH head ORDER BY head.seq, head.name
WITH collect(head) AS heads
UNWIND range(0, size(heads) - 1, 5000) AS start
WITH heads[start..start + 5000] AS some
CALL (some) {
  UNWIND some AS head
  WITH head, toString(head.name) AS name
  MATCH (head)-[fact]->(tail)
  // Filtered apart from the MATCH, or the planner may look up every tail for every head.
  WITH name, fact, tail, tail:KcmcEntity AND tail.kb = $kb AND tail.name IS NOT NULL AS belongs
  WHERE belongs AND coalesce(tail.load, $load) = $load
  RETURN collect(name) AS head_names, collect(type(fact)) AS relations,
         collect(toString(tail.name)) AS tail_names,
         collect(coalesce(toFloatOrNull(fact.weight), 1.0)) AS weights
}
RETURN head_names, relations, tail_names, weights

// A KB's size, with the number of triples of each relation.
CALL () {
  MATCH (entity:KcmcEntity {kb: $kb})
  WHERE entity.name IS NOT NULL AND coalesce(entity.load, $load) = $load
  RETURN count(*) AS entities
}
CALL () {
  MATCH (head:KcmcEntity {kb: $kb})
  WHERE head.name IS NOT NULL AND coalesce(head.load, $load) = $load
  MATCH (head)-[fact]->(tail)
  // Filtered apart from the MATCH, or the planner may pair every head with every tail.
  WITH fact, tail, tail:KcmcEntity AND tail.kb = $kb AND tail.name IS NOT NULL AS belongs
  WHERE belongs AND coalesce(tail.load, $load) = $load
  WITH type(fact) AS relation, count(*) AS triples
  ORDER BY triples DESC, relation
  RETURN collect([relation, triples]) AS relations
}
RETURN entities, relations

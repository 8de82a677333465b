// Each of $rows is [head, relation, tail, weight].
UNWIND $rows AS row
MATCH (head:KcmcEntity {kb: $kb, name: row[0]}), (tail:KcmcEntity {kb: $kb, name: row[2]})
WHERE coalesce(head.load, $load) = $load AND coalesce(tail.load, $load) = $load
CALL (head, tail, row) {
  MATCH (head)-[fact]->(tail)
  WHERE type(fact) = row[1]
  SET fact.weight = row[3]
}

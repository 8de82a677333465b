UNWIND $triples AS triple
MATCH (kb:KcmcKb {name: $kb}),
  path = (head:KcmcEntity {kb: $kb, name: triple[0]})-[fact]->(tail:KcmcEntity {kb: $kb, name: triple[2]})
WHERE type(fact) = triple[1]
  AND coalesce(head.load, kb.load) = kb.load AND coalesce(tail.load, kb.load) = kb.load
RETURN path

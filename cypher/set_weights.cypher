// Each of $rows is a head and a map from "relation<tab>tail" to the new weight, so that a head's
// triples are walked once, however many of them change.
UNWIND $rows AS row
MATCH (head:KcmcEntity {kb: $kb, name: row[0]})
USING INDEX head:KcmcEntity(kb, name)
WHERE coalesce(head.load, $load) = $load
MATCH (head)-[fact]->(tail)
WITH fact, tail, row[1][type(fact) + '\t' + toString(tail.name)] AS weight
WHERE weight IS NOT NULL AND tail:KcmcEntity AND tail.kb = $kb
SET fact.weight = weight

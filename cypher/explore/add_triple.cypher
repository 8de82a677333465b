// Adds one triple, and its entities if they are new.
// :param {kb: "dstc2", name: "new_place", relation: "R_cuisine", other: "italian"}
MERGE (head:KcmcEntity {kb: $kb, name: $name})
MERGE (tail:KcmcEntity {kb: $kb, name: $other})
WITH head, tail, $relation AS relation
MERGE path = (head)-[:$(relation)]->(tail)
RETURN path

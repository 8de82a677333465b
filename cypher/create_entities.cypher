// Creates $names, numbered from $first_seq, and returns their ids in the same order.
UNWIND range(0, size($names) - 1) AS i
CREATE (entity:KcmcEntity {kb: $kb, name: $names[i], load: $load, seq: $first_seq + i})
RETURN collect(elementId(entity)) AS ids

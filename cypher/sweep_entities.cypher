// Deletes the entities of every load but $keep.
MATCH (entity:KcmcEntity {kb: $kb})
WHERE entity.name IS NOT NULL AND entity.load <> $keep
CALL (entity) { DETACH DELETE entity } IN TRANSACTIONS OF 20000 ROWS

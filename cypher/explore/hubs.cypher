// The entities with the most triples.
// :param {kb: "conceptnet"}
MATCH (kb:KcmcKb {name: $kb}), (entity:KcmcEntity {kb: $kb})
WHERE entity.name IS NOT NULL AND coalesce(entity.load, kb.load) = kb.load
RETURN entity.name AS name, COUNT { (entity)--() } AS triples
ORDER BY triples DESC, name
LIMIT 25

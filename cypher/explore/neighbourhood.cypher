// The triples around one entity.
// :param {kb: "conceptnet", name: "camp"}
MATCH (kb:KcmcKb {name: $kb}), (entity:KcmcEntity {kb: $kb, name: $name})
WHERE coalesce(entity.load, kb.load) = kb.load
MATCH path = (entity)--(:KcmcEntity {kb: $kb})
RETURN path
LIMIT 300

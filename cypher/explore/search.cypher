// The entities whose name or alias contains some text, in any case.
// :param {kb: "dstc2", name: "pizza"}
MATCH (kb:KcmcKb {name: $kb}), (entity:KcmcEntity {kb: $kb})
WHERE entity.name IS NOT NULL AND coalesce(entity.load, kb.load) = kb.load
  AND any(known IN [entity.name] + coalesce(entity.aliases, [])
          WHERE toLower(toString(known)) CONTAINS toLower($name))
RETURN entity
LIMIT 100

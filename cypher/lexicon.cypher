// Every entity's name in the order of ingest, and the aliases as [alias, name].
// :param {kb: "conceptnet"}
MATCH (kb:KcmcKb {name: $kb})
MATCH (entity:KcmcEntity {kb: $kb})
WHERE entity.name IS NOT NULL AND coalesce(entity.load, kb.load) = kb.load
WITH toString(entity.name) AS name, entity.seq AS seq, entity.aliases AS aliases
ORDER BY seq, name
RETURN
  collect(name) AS names,
  collect(CASE WHEN aliases IS NOT NULL THEN [alias IN [] + aliases | [toString(alias), name]] END)
    AS aliases

// Each of $rows is [name, aliases]. Adds the aliases that the entity lacks.
UNWIND $rows AS row
MATCH (entity:KcmcEntity {kb: $kb, name: row[0]})
WHERE coalesce(entity.load, $load) = $load
WITH entity, row, [] + coalesce(entity.aliases, []) AS old
WITH entity, row[0] AS name, old, [alias IN row[1] WHERE NOT alias IN old] AS new
CALL (entity, old, new) {
  WITH entity, old, new WHERE size(new) > 0
  SET entity.aliases = old + new
}
RETURN collect(name) AS found, sum(size(new)) AS added

// What adding to a KB needs to know of the $names that it already has.
UNWIND $names AS name
MATCH (entity:KcmcEntity {kb: $kb, name: name})
WHERE coalesce(entity.load, $load) = $load
RETURN collect([name, elementId(entity), entity.seq IS NOT NULL AND EXISTS { (entity)-->() }])
  AS entities

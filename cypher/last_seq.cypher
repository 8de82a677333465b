MATCH (entity:KcmcEntity {kb: $kb})
WHERE entity.name IS NOT NULL AND coalesce(entity.load, $load) = $load
RETURN coalesce(max(entity.seq), -1) AS seq

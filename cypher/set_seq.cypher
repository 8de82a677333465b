UNWIND $rows AS row
MATCH (entity)
WHERE elementId(entity) = row[0]
SET entity.seq = row[1]

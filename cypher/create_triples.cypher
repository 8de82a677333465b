// $heads and $tails are positions in $ids, so each entity is looked up once, and with no index.
// An id is only good while its node lives: if any is gone, nothing is created.
UNWIND $ids AS id
MATCH (entity)
WHERE elementId(entity) = id AND coalesce(entity.load, $load) = $load
WITH collect(entity) AS entities
WHERE size(entities) = size($ids)
UNWIND range(0, size($heads) - 1) AS i
WITH entities[$heads[i]] AS head, entities[$tails[i]] AS tail,
     $relation_names[$relations[i]] AS relation, $weights[i] AS weight
CREATE (head)-[:$(relation) {weight: weight}]->(tail)
RETURN count(*) AS created

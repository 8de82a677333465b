// $heads and $tails are positions in a list of entities: those with $ids, then new ones with
// $names. So no triple needs the index. Returns the new entities' ids.
// An id is only good while its node lives: if any is gone, no triple is created.
CALL () {
  UNWIND $ids AS id
  MATCH (entity)
  WHERE elementId(entity) = id AND coalesce(entity.load, $load) = $load
  RETURN collect(entity) AS old
}
CALL () {
  UNWIND range(0, size($names) - 1) AS i
  CREATE (entity:KcmcEntity {kb: $kb, name: $names[i], load: $load, seq: $seqs[i]})
  RETURN collect(entity) AS new, collect(elementId(entity)) AS ids
}
CALL (old, new) {
  UNWIND old + new AS entity
  WITH collect(entity) AS entities
  WHERE size(entities) = size($ids) + size($names)
  UNWIND range(0, size($heads) - 1) AS i
  WITH entities[$heads[i]] AS head, entities[$tails[i]] AS tail,
       $relation_names[$relations[i]] AS relation, $weights[i] AS weight
  CREATE (head)-[:$(relation) {weight: weight}]->(tail)
  RETURN count(*) AS created
}
RETURN ids, created

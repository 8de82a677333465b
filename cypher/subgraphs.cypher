// Each entity's best $cap triples. They are ranked by the far end's count in $frequency or, where
// that is null, by its degree; then by weight and by name, so that the order is total.
// :param {kb: "conceptnet", entities: ["camp"], cap: 20, frequency: null}
MATCH (kb:KcmcKb {name: $kb})
WITH kb.load AS load
UNWIND $entities AS name
CALL (load, name) {
  MATCH (near:KcmcEntity {kb: $kb, name: name})
  WHERE coalesce(near.load, load) = load
  MATCH (near)-[fact]-(far)
  // Filtered apart from the MATCH, or the planner may look up every far end for every entity.
  WITH load, near, fact, far, far:KcmcEntity AND far.kb = $kb AND far.name IS NOT NULL AS belongs
  WHERE belongs AND coalesce(far.load, load) = load
  WITH near, fact, far, toString(far.name) AS farName
  WITH farName, type(fact) AS relation, startNode(fact) = near AS outgoing,
    coalesce(fact.weight, 1.0) AS weight,
    CASE WHEN $frequency IS NULL THEN COUNT { (far)--() } ELSE coalesce($frequency[farName], 0) END
      AS rank
  ORDER BY rank DESC, weight DESC, farName, relation, outgoing
  LIMIT $cap
  RETURN collect(farName) AS farEnds, collect(relation) AS relations, collect(outgoing) AS outgoing
}
RETURN collect([name, farEnds, relations, outgoing]) AS graphs

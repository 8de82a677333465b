// The subjects that have every [predicate, object] of $constraints; with none, every subject.
// They come by their number under $orderBy times $sign, highest first, then in the order of ingest.
// :param {kb: "dstc2", constraints: [["R_price", "cheap"]], orderBy: null, sign: 1, limit: 100}
MATCH (kb:KcmcKb {name: $kb})
CALL (kb) {
  UNWIND $constraints AS wanted
  MATCH (object:KcmcEntity {kb: $kb, name: wanted[1]})
  WHERE coalesce(object.load, kb.load) = kb.load
  MATCH (subject:KcmcEntity)-[fact]->(object)
  WHERE type(fact) = wanted[0]
  WITH subject, count(DISTINCT wanted) AS met
  WHERE met = size($constraints)
  RETURN subject
  UNION ALL
  UNWIND CASE size($constraints) WHEN 0 THEN [$kb] ELSE [] END AS everything
  MATCH (subject:KcmcEntity {kb: everything})
  WHERE subject.name IS NOT NULL AND EXISTS { (subject)-->(:KcmcEntity) }
  RETURN subject
}
WITH subject
WHERE subject.kb = $kb AND subject.name IS NOT NULL AND coalesce(subject.load, kb.load) = kb.load
CALL (subject) {
  UNWIND CASE WHEN $orderBy IS NULL THEN [] ELSE [$orderBy] END AS predicate
  MATCH (subject)-[fact]->(number:KcmcEntity)
  WHERE type(fact) = predicate
  RETURN min(-$sign * toFloatOrNull(number.name)) AS place
}
WITH toString(subject.name) AS name, place, subject.seq AS seq
ORDER BY place, seq, name
WITH collect(name) AS names
RETURN names[..$limit] AS subjects, size(names) AS total

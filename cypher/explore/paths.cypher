// The shortest ways from one entity to another, of up to four triples.
// :param {kb: "conceptnet", name: "camp", other: "school"}
MATCH (kb:KcmcKb {name: $kb}),
  (first:KcmcEntity {kb: $kb, name: $name}), (last:KcmcEntity {kb: $kb, name: $other})
WHERE coalesce(first.load, kb.load) = kb.load AND coalesce(last.load, kb.load) = kb.load
  AND first <> last
MATCH path = allShortestPaths((first)-[*..4]-(last))
RETURN path
LIMIT 25

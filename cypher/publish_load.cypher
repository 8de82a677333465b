// Switches readers to $load. Hand-made entities retire with the old load; aliases carry over.
MERGE (kb:KcmcKb {name: $kb})
WITH kb
CALL (kb) {
  WITH kb WHERE kb.load IS NOT NULL
  MATCH (old:KcmcEntity {kb: $kb})
  WHERE old.name IS NOT NULL AND coalesce(old.load, kb.load) = kb.load
    AND (old.load IS NULL OR old.aliases IS NOT NULL)
  SET old.load = kb.load
  WITH old WHERE old.aliases IS NOT NULL
  MATCH (new:KcmcEntity {kb: $kb, name: old.name, load: $load})
  SET new.aliases = coalesce(new.aliases, []) + old.aliases
}
SET kb.load = $load, kb.format_version = $format_version

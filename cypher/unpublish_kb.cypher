// Hides the KB from readers. Hand-made entities are marked, so that the sweep takes them too.
MATCH (kb:KcmcKb {name: $kb})
CALL (kb) {
  MATCH (entity:KcmcEntity {kb: $kb})
  WHERE entity.name IS NOT NULL AND entity.load IS NULL
  SET entity.load = kb.load
}
DELETE kb

CREATE INDEX kcmc_entity_name IF NOT EXISTS
FOR (entity:KcmcEntity) ON (entity.kb, entity.name)

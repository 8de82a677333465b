// Deletes the relationships of every load but $keep. They go before their nodes, so that one
// entity with millions of them needs no large transaction.
MATCH (entity:KcmcEntity {kb: $kb})
WHERE entity.name IS NOT NULL AND entity.load <> $keep
MATCH (entity)-[fact]->()
CALL (fact) { DELETE fact } IN TRANSACTIONS OF 20000 ROWS

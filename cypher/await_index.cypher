CALL db.awaitIndex($index)

// Holds the KB's write lock until the transaction ends. Readers do not wait for it.
// MERGE on a unique key takes that lock whether or not the node exists yet.
MERGE (kb:KcmcKb {name: $kb})
RETURN kb.load AS load, kb.format_version AS format_version

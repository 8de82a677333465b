// Creating a node with a unique key locks that key until the transaction ends, even if the node is
// deleted at once. Readers do not wait for it, and nothing is left behind.
CREATE (lock:KcmcLock {kb: $kb})
DELETE lock

"""Examples, vocabulary, batching, the training loop, run folders, snapshots and metrics."""

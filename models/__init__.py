"""Tensors to tensors: the batch type, TransE, KCMC and decoding."""

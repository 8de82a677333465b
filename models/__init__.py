"""Tensors to tensors: the batch type, TransE, KCMC, its baselines and decoding."""

import os
import warnings

# oneDNN keeps a kernel per shape of product, and ragged batches outgrow its default of 1,024.
os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "4096")

# PyG calls it on import; users can do nothing about that.
warnings.filterwarnings("ignore", "`torch.jit.script` is deprecated")

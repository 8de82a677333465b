"""Tensors to tensors: the batch type, TransE, KCMC and decoding."""

import warnings

# PyG calls it on import; users can do nothing about that.
warnings.filterwarnings("ignore", "`torch.jit.script` is deprecated")

"""Run by torchrun: one step's gradients from two processes and from one, then a short run."""

import sys
from pathlib import Path

from safetensors.torch import save_file

from kcmc.models.products import Products
from kcmc.training import Settings, train
from kcmc.training.collate import Collator
from kcmc.training.examples import Part, targets_of
from kcmc.training.learner import Learner, make_accelerator
from kcmc.training.run import build_model
from kcmc.training.sources import open_live
from kcmc.training.vectors import GraphVectors

file, valid, kb, out = sys.argv[1:]
changes = {"hidden_size": 16, "word_size": 8, "entity_size": 8, "dropout": 0, "precision": "fp32"}
settings, accelerator = Settings.of(**changes), make_accelerator()
with open_live({"train": Path(file)}, kb, settings) as corpus:
    vocabulary = corpus.preprocessing.vocabulary
    vectors = GraphVectors.train(corpus.knowledge.triples(), settings)
    collator = Collator(corpus.knowledge, vocabulary, vectors, settings)
    parts = [Part(example, targets_of(example)) for example in corpus.splits["train"][:4]]
    # Unequal shares, so that a mean of means would be wrong.
    own = parts[:1] if accelerator.is_main_process else parts[1:]
    learner = Learner(settings, len(vocabulary), accelerator)
    learner.backward(collator.for_scoring(own).batch)
    alone = build_model(settings, len(vocabulary))
    alone.load_state_dict(learner.model.state_dict())
    alone(collator.for_scoring(parts).batch, Products(learner.dtype)).mean().backward()
if accelerator.is_main_process:
    for name, model in {"two": learner.model, "one": alone}.items():
        gradients = {key: value.grad.contiguous() for key, value in model.named_parameters()}
        save_file(gradients, f"{out}/{name}.safetensors")
for steps in (2, 3):
    train(file, valid=valid, kb=kb, out=f"{out}/run", max_steps=steps, resume=True, **changes)

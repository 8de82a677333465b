"""The KCMC paper's Table II: KCMC, its four baselines and its three ablations, trained alike."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from kcmc.errors import InputError
from kcmc.models.design import DESIGNS
from kcmc.training.corpus import Corpus
from kcmc.training.evaluator import Evaluator
from kcmc.training.examples import Example, targets_of
from kcmc.training.experiments.estimate import Workload
from kcmc.training.experiments.presentation import markdown_table, write_page, write_plot
from kcmc.training.experiments.trials import Experiment, Plan, Result, Summary, Trial
from kcmc.training.metrics import words_of
from kcmc.training.settings import Settings
from kcmc.training.snapshot import is_snapshot
from kcmc.training.sources import RESTART_PATIENCE, data_fingerprint, open_live, open_snapshot

VARIANTS: dict[str, dict[str, Any]] = {
    **{model: {"model": model} for model in DESIGNS},
    **{f"no-{part}": {part: False} for part in ("fusion", "graph_attention", "copying")},
}
_SETS = {"test": "The whole test set", "unseen": "Its pairs that are not in the training split"}
HEADLINES = {"perplexity": "Perplexity", "bleu": "BLEU", "entity_score": "Entity score"}


def compare_models(
    file: Path | str,
    *,
    out: Path | str,
    valid: Path | str | None = None,
    test: Path | str | None = None,
    kb: str | None = None,
    format: str | None = None,
    only: Sequence[str] = (),
    shard: tuple[int, int] = (1, 1),
    dry_run: bool = False,
    **changes: Any,
) -> Summary:
    """Without `valid`, every twentieth training dialogue is held out. Further keywords are
    `Settings`, which all the models share."""
    if unknown := [name for name in only if name not in VARIANTS]:
        raise InputError(f"there is no trial {unknown[0]!r}; they are {', '.join(VARIANTS)}")
    if varied := changes.keys() & {name for variant in VARIANTS.values() for name in variant}:
        raise InputError(f"the experiment itself varies {min(varied)}; choose trials with --only")
    with ExitStack() as stack:
        if is_snapshot(Path(file)):
            corpus, settings = open_snapshot(Path(file), changes)
        else:
            given = {"train": file, "valid": valid, "test": test}
            files = {split: Path(path) for split, path in given.items() if path}
            settings = Settings.of(**changes)
            corpus = stack.enter_context(
                open_live(
                    files, kb, settings, format=format, patience=RESTART_PATIENCE, hold_out=True
                )
            )
        if "test" not in corpus.splits:
            raise InputError("give the test dialogues with --test, here or to `kcmc snapshot`")
        sizes = {
            split: sum(len(targets_of(example)) for example in examples)
            for split, examples in corpus.splits.items()
        }
        plan = Plan(
            experiment="kcmc",
            kb_fingerprint=corpus.knowledge.fingerprint(),
            data_fingerprint=data_fingerprint(corpus, sizes),
            settings=settings,
        )
        trials = [
            Trial(name, Settings.of(**settings.model_dump() | variant), lambda: corpus)
            for name, variant in VARIANTS.items()
            if name in (only or VARIANTS)
        ]

        def workload(trial: Trial) -> Workload:
            return Workload(trial.settings, trial.corpus, **sizes)

        return Experiment(plan, trials, workload, _score, _present).run(Path(out), shard, dry_run)


def _pairs(examples: Iterable[Example]) -> Iterator[tuple[tuple[int, int], tuple[str, ...]]]:
    """Each response's place, and it with the turn before it, less case and punctuation."""
    for number, example in enumerate(examples):
        for at in targets_of(example):
            texts = (words_of(line.text) for line in example[at - 1 : at + 1])
            yield (number, at), tuple("".join(filter(str.isalnum, words)) for words in texts)


def _score(evaluator: Evaluator, corpus: Corpus) -> dict[str, Any]:
    trained = {pair for _, pair in _pairs(corpus.splits["train"])}
    new = {place for place, pair in _pairs(corpus.splits["test"]) if pair not in trained}
    outcomes = evaluator.scored()
    sets = {"test": outcomes, "unseen": [outcome for outcome in outcomes if outcome[:2] in new]}
    return {name: evaluator.report(own) for name, own in sets.items() if own}


def _present(summary: Summary, out: Path) -> None:
    results = {name: summary.results[name] for name in VARIANTS if name in summary.results}
    first = next(iter(results.values())).figures
    parts = ["# KCMC against its baselines", "Brackets hold 95% bootstrap intervals."]
    for key, shared in first.items():
        rows = [_row(name, result, result.figures[key]) for name, result in results.items()]
        header = ["Model", *HEADLINES.values(), "Word F1", "Distinct-2", "Steps", "Minutes"]
        parts += [
            f"## {_SETS[key]}",
            f"{shared['responses']:,} responses. The vocabulary has {shared['vocabulary']:,} "
            f"words, and {shared['unk_rate']:.1%} of the tokens are outside it. The references' "
            f"own entity score is {shared['reference_entity_score']:.2f}.",
            markdown_table([header, *rows]),
        ]
    hardware = "; ".join(sorted({result.hardware for result in results.values()}))
    write_page(out, [*parts, f"Minutes are of training, on {hardware}.", "![](scores.png)"])
    write_plot(out / "scores.png", _plot(results))


def _row(name: str, result: Result, figures: Mapping[str, Any]) -> list[str]:
    return [
        f"`{name}`",
        *(
            "{:.2f} [{:.2f}, {:.2f}]".format(figures[metric], *figures["intervals"][metric])
            for metric in HEADLINES
        ),
        *(f"{figures[metric]:.3f}" for metric in ("word_f1", "distinct_2")),
        f"{result.steps:,}",
        f"{result.training_seconds / 60:.1f}",
    ]


def _plot(results: Mapping[str, Result]) -> Figure:
    figure = Figure(figsize=(10, 1.2 + 0.35 * len(results)), layout="constrained")
    tests = [result.figures["test"] for result in results.values()]
    panels = figure.subplots(1, len(HEADLINES), sharey=True)
    for axes, (metric, title) in zip(panels, HEADLINES.items(), strict=True):
        axes.hlines(list(results), *zip(*(t["intervals"][metric] for t in tests), strict=True))
        axes.plot([test[metric] for test in tests], list(results), "o")
        axes.set_title(title)
    panels[-1].axvline(tests[0]["reference_entity_score"], ls=":", c="grey", label="references")
    panels[-1].legend()
    panels[0].invert_yaxis()
    return figure

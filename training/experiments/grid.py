"""The KB-integration paper's Figures 3 and 4: three modes × amounts of history × k folds."""

import hashlib
import random
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from itertools import product
from pathlib import Path
from statistics import fmean, stdev
from typing import Any, get_args

from matplotlib.figure import Figure

from kcmc.errors import InputError
from kcmc.graph.connection import connect
from kcmc.graph.integration import Mode
from kcmc.graph.retrieval import KnowledgeBase
from kcmc.loaders.dialogue import Dialogue
from kcmc.training import metrics
from kcmc.training.augment import without_api_calls
from kcmc.training.corpus import Corpus
from kcmc.training.evaluator import Evaluator
from kcmc.training.experiments.estimate import Workload
from kcmc.training.experiments.presentation import markdown_table, write_page, write_plot
from kcmc.training.experiments.trials import Experiment, Plan, Summary, Trial
from kcmc.training.live import held_out, live_corpus, read_splits
from kcmc.training.settings import Settings
from kcmc.training.sources import RESTART_PATIENCE

HISTORIES = (0, 10, 25, 50, 75, 100)
# The paper's network reads one turn, with no limit on what is appended to it.
SETTINGS: dict[str, Any] = {
    "preset": "small",
    "model": "seq2seq",
    "context_turns": 1,
    "max_subjects": 1_000_000,
    "min_count": 1,
    "hidden_size": 96,
    "word_size": 48,
    "learning_rate": 0.01,
    "decay": True,
    "epochs": 1,
    "validate_every": 100_000,
    "transe_epochs": 1,
}
_SAMPLED_DIALOGUES = 60
_COLUMNS = {"accuracy": "Accuracy, %", "seconds": "Training time, s", "tokens": "Tokens an input"}

Splits = dict[str, list[Dialogue]]
Cells = dict[str, dict[int, list[dict[str, float]]]]


def compare_integration(
    files: Sequence[Path | str],
    *,
    kb: str,
    out: Path | str,
    folds: int = 5,
    histories: Sequence[int] = HISTORIES,
    format: str | None = None,
    shard: tuple[int, int] = (1, 1),
    dry_run: bool = False,
    **changes: Any,
) -> Summary:
    """Cross-validates on all the files' dialogues, without their API calls. Further keywords are
    `Settings`, in place of `SETTINGS`."""
    if varied := changes.keys() & {"kbi", "history"}:
        raise InputError(f"the experiment itself varies {min(varied)}")
    shared = Settings.of(**SETTINGS | changes)
    read = read_splits({str(file): Path(file) for file in files}, format)
    plain = (without_api_calls(dialogue) for own in read.values() for dialogue in own)
    dialogues = [dialogue for dialogue in plain if _responses([dialogue])]
    splits = cross_validation(dialogues, folds)
    with connect() as db:
        open_corpus = partial(live_corpus, db, kb, patience=RESTART_PATIENCE)
        trials = []
        # Fold by fold, so that an unfinished grid already has every cell.
        for fold, history, mode in product(range(folds), sorted(set(histories)), get_args(Mode)):
            settings = Settings.of(**shared.model_dump() | {"kbi": mode, "history": history})
            corpus = partial(open_corpus, splits[fold], settings)
            trials.append(Trial(f"{mode}-{history}-fold{fold + 1}", settings, corpus))
        sizes = {split: _responses(own) for split, own in splits[0].items()}
        sample = {"train": splits[0]["train"][:_SAMPLED_DIALOGUES]}

        def workload(trial: Trial) -> Workload:
            return Workload(trial.settings, partial(open_corpus, sample, trial.settings), **sizes)

        texts = [[turn.text for turn in dialogue] for dialogue in dialogues]
        plan = Plan(
            experiment="kbi",
            kb_fingerprint=KnowledgeBase(db, kb).fingerprint(),
            data_fingerprint=hashlib.sha256(ascii(texts).encode()).hexdigest(),
            folds=folds,
            settings=shared,
        )
        return Experiment(plan, trials, workload, _score, _present).run(Path(out), shard, dry_run)


def cross_validation(dialogues: Sequence[Dialogue], folds: int) -> list[Splits]:
    """Each dialogue is tested in one fold. Validation dialogues come out of the rest."""
    if not 2 <= folds <= len(dialogues) // 2:
        raise InputError(
            f"{len(dialogues):,} dialogues cannot make {folds} folds: it takes at least 2 folds, "
            "and 2 dialogues for each"
        )
    order = random.Random(0).sample(dialogues, len(dialogues))
    return [
        held_out([dialogue for at, dialogue in enumerate(order) if at % folds != fold])
        | {"test": order[fold::folds]}
        for fold in range(folds)
    ]


def _responses(dialogues: Sequence[Dialogue]) -> int:
    return sum(turn.is_target for dialogue in dialogues for turn in dialogue)


def _score(evaluator: Evaluator, corpus: Corpus) -> dict[str, Any]:
    outcomes, test = list(evaluator.outcomes()), corpus.splits["test"]
    inputs = (test[outcome.dialogue][outcome.turn - 1] for outcome in outcomes)
    return {
        "responses": len(outcomes),
        "accuracy": metrics.accuracy(outcomes),
        "bleu": metrics.bleu(outcomes)["bleu"],
        "input_tokens": fmean(len(line.said) + len(line.appended) for line in inputs),
    }


def cells_of(summary: Summary) -> Cells:
    """Each fold's figures, by mode and amount of history."""
    cells: Cells = {mode: defaultdict(list) for mode in get_args(Mode)}
    for name, result in summary.results.items():
        mode, history, _ = name.split("-")
        figures = result.figures
        values = 100 * figures["accuracy"], result.training_seconds, figures["input_tokens"]
        cells[mode][int(history)].append(dict(zip(_COLUMNS, values, strict=True)))
    return cells


def histories_of(cells: Cells) -> list[int]:
    return sorted({history for own in cells.values() for history in own})


def _present(summary: Summary, out: Path) -> None:
    results, folds, cells = summary.results, summary.plan.folds, cells_of(summary)
    histories = histories_of(cells)
    parts = [
        "# KB integration",
        f"Means ± standard deviations over {folds} folds, or over as many as are in brackets.",
    ]
    for column, title in _COLUMNS.items():
        rows = [
            [f"`{mode}`", *(mean_and_spread(own.get(at, []), column, folds) for at in histories)]
            for mode, own in cells.items()
        ]
        header = ["History", *(f"{history}%" for history in histories)]
        parts += [f"## {title}", markdown_table([header, *rows])]
    hardware = "; ".join(sorted({result.hardware for result in results.values()}))
    plots = [f"![]({column}.png)" for column in ("accuracy", "seconds")]
    write_page(out, [*parts, f"Trained on {hardware}.", *plots])
    for column in ("accuracy", "seconds"):
        write_plot(out / f"{column}.png", _plot(cells, column))


def mean_and_spread(trials: list[dict[str, float]], column: str, folds: int | None) -> str:
    values = [trial[column] for trial in trials]
    spread = f" ± {stdev(values):.1f}" if len(values) > 1 else ""
    count = "" if len(values) == folds else f" [{len(values)}]"
    return f"{fmean(values):.1f}{spread}{count}" if values else ""


def _plot(cells: Cells, column: str) -> Figure:
    figure = Figure(figsize=(5.5, 3.6), layout="constrained")
    axes = figure.subplots()
    for mode, own in cells.items():
        values = {history: [trial[column] for trial in own[history]] for history in sorted(own)}
        spreads = [stdev(folds) if len(folds) > 1 else 0.0 for folds in values.values()]
        means = list(map(fmean, values.values()))
        axes.errorbar(list(values), means, spreads, marker="o", capsize=3, label=mode)
    axes.set(xlabel="History, %", ylabel=_COLUMNS[column])
    axes.legend()
    return figure

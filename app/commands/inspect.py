"""Looking at what a model would be given: `kcmc retrieve`, `kcmc augment` and `kcmc data show`."""

import webbrowser
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from kcmc.app.commands import options
from kcmc.app.output import JsonFlag, KbOption, note, print_json
from kcmc.errors import InputError

if TYPE_CHECKING:
    from kcmc.graph.retrieval import TokenGraph


def retrieve(
    text: Annotated[str, typer.Argument(help="What a user might say.")],
    kb: Annotated[
        str | None, typer.Option(help="The KB's name; with --run, the run's own.")
    ] = None,
    max_triples: Annotated[
        int | None, typer.Option(min=0, help="The cap per token: 20, or the run's. 0 lifts it.")
    ] = None,
    run: Annotated[Path | None, typer.Option(help="Link and rank as this run does.")] = None,
    intersect: Annotated[
        bool, typer.Option("--intersect", help="Show the subjects that have every object named.")
    ] = False,
    browser: Annotated[bool, typer.Option("--browser", help="Open it in Neo4j Browser.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Show each token's subgraph."""
    from kcmc.graph.browser import intersection_link, subgraph_link
    from kcmc.graph.connection import connect
    from kcmc.graph.integration import Integrator
    from kcmc.graph.retrieval import DEFAULT_MAX_TRIPLES, KnowledgeBase

    with connect() as db:
        if run:
            from kcmc.training.preview import graphs_for_run

            base, graphs = graphs_for_run(db, run, text, kb, max_triples)
        elif kb is None:
            raise InputError("name the knowledge base with --kb, or a run with --run")
        else:
            cap = DEFAULT_MAX_TRIPLES if max_triples is None else max_triples
            base = KnowledgeBase(db, kb, max_triples=cap)
            graphs = base.retrieve(text)
        result: dict[str, Any] = {"graphs": [graph._asdict() for graph in graphs]}
        if intersect:
            integrator = Integrator(base, "intersect", 0, str)
            subjects = integrator.appended([], (graph.entity for graph in graphs))
            result |= {"constraints": integrator.constraints, "subjects": subjects}
            link = intersection_link(db, base.name, subjects, integrator.constraints)
        else:
            link = subgraph_link(db, base.name, (t for graph in graphs for t in graph.triples))
    if browser:
        result["browser"] = link
    print_json(result) if as_json else _print_graphs(graphs, result)
    if browser and not webbrowser.open(link):
        note("No web browser could be started here; open the link in one.")


def augment(
    file: options.DialogueFile,
    kb: KbOption,
    kbi: Annotated[options.Kbi, typer.Option(help="Which subjects join a user's turn.")],
    history: Annotated[
        int, typer.Option(min=0, max=100, help="The percentage of a turn carried to the next.")
    ] = 0,
    keep_api_calls: Annotated[
        bool, typer.Option("--keep-api-calls", help="The paper removes them, with their results.")
    ] = False,
    format: options.DialogueFormat = None,
    as_json: Annotated[bool, typer.Option("--json", help="The output always is JSON.")] = False,
) -> None:
    """Write the KB-integration paper's preprocessed pairs to stdout as JSON Lines."""
    from kcmc.graph.connection import connect
    from kcmc.graph.retrieval import KnowledgeBase
    from kcmc.loaders.dialogues import read_dialogues
    from kcmc.training.augment import augment, without_api_calls

    dialogues = read_dialogues(file, format)
    if not keep_api_calls:
        dialogues = list(map(without_api_calls, dialogues))
    with connect() as db:
        for pair in augment(dialogues, KnowledgeBase(db, kb), kbi.value, history):
            print_json(pair)


def show(
    file: options.DialogueFile,
    kb: Annotated[str | None, typer.Option(help="The KB to link to.")] = None,
    limit: Annotated[int, typer.Option(min=0, help="How many dialogues to print.")] = 3,
    preset: options.Preset = None,
    kbi: options.KbiOption = None,
    history: options.History = None,
    changes: options.Changes = None,
    format: options.DialogueFormat = None,
    as_json: JsonFlag = False,
) -> None:
    """Print dialogues as a model trained on them would see them, and how much of them links."""
    from kcmc.training.preview import describe, preview
    from kcmc.training.settings import Settings

    settings = Settings.of(
        **options.settings_from(changes, preset=preset, kbi=kbi, history=history)
    )
    shown = preview(file, kb, settings, limit, format)
    print_json(shown) if as_json else print(*describe(shown), sep="\n")


def _print_graphs(graphs: "list[TokenGraph]", result: dict[str, Any]) -> None:
    for token, entity, triples in graphs:
        linked = f" -> {entity}" if entity not in (None, token) else ""
        print(f"{token}{linked}: {len(triples)} triples" if triples else f"{token}: Not-A-Fact")
        for triple in triples:
            print("    ({}, {}, {})".format(*triple))
    if "subjects" in result:
        wanted = ", ".join(f"{name} = {value}" for name, value in result["constraints"].items())
        print(f"{len(result['subjects'])} subjects have {wanted or 'no constraint named'}")
        print(*(f"    {subject}" for subject in result["subjects"]), sep="\n")
    if "browser" in result:
        print(result["browser"])

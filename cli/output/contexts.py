"""The listing of `pasbr contexts`."""

from typing import Any

from rich.console import Console
from rich.text import Text
from rich.tree import Tree

from ...common.errors import PasbrError
from ...model.bundle import Bundle
from ...model.contexts.outline import as_trees, community_label, outline, pattern_label
from ...model.contexts.stored import Contexts


def list_contexts(bundle: Bundle, communities: int, patterns: int) -> dict[str, Any]:
    """The document that `pasbr contexts --json` prints."""
    version, contexts = bundle.manifest.version, Contexts.load(bundle.path)
    if contexts is None:
        raise PasbrError(
            f"Model {version} has no contexts. `pasbr train` and `pasbr retrain` mine them from clicks."
        )
    return {"version": version} | outline(contexts, bundle.items, communities, patterns)


def _plain(text: str) -> str:
    """A title may hold control characters, which a terminal would obey."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def _pattern_tree(pattern: dict[str, Any]) -> Tree:
    figures = f"  {pattern['sequences']:,} sequences, weight {pattern['weight']:.2g}"
    tree = Tree(Text.assemble(_plain(pattern_label(pattern)), (figures, "dim")))
    tree.children = [_pattern_tree(longer) for longer in pattern["longer"]]
    return tree


def _community_tree(community: dict[str, Any]) -> Tree:
    tree = Tree(Text(_plain(community_label(community)), "bold"))
    tree.children = [*map(_community_tree, community["children"]), *map(_pattern_tree, community["patterns"])]
    return tree


def print_contexts(document: dict[str, Any], console: Console) -> None:
    summary = document["summary"]
    console.print(
        f"Model {document['version']} has {summary['patterns']:,} patterns in {summary['communities']:,} "
        f"communities, from {summary['sequences']:,} sequences."
    )
    if document["patterns"]:
        console.print("These are the heaviest. → means later, and + in one basket.")
    for community in as_trees(document):
        console.print()
        console.print(_community_tree(community))
    console.print()
    if document["segments"]:
        console.print(Text(_plain("Values for context=: " + ", ".join(document["segments"]))))
    for sentence in summary["caps"]:
        console.print(Text(_plain(sentence)))

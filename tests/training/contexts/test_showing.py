"""The listing and the report's section."""

import io
from dataclasses import replace
from xml.etree import ElementTree

from rich.console import Console

from pasbr.cli.output.contexts import print_contexts
from pasbr.data.items import ItemTable
from pasbr.model.contexts.outline import as_trees, outline, pattern_label
from pasbr.model.contexts.steps import elements_of, is_subsequence
from pasbr.training.contexts import mine_into, report_section
from pasbr.training.contexts.mining import mine
from support.sequences import LETTERS, log_of

TITLES = {"a": "Tent", "b": "<script>Stove</script>", "c": "[bold]Gas\x1b[2J"}
ITEMS = ItemTable(list(LETTERS), {"title": [TITLES.get(letter) for letter in LETTERS]})
LOG = replace(log_of(*["a (b c)", "x y", "x x y"] * 10), items=ITEMS)


def test_a_pattern_is_listed_with_titles_and_with_its_subsequences_as_parents():
    contexts = mine(LOG)
    patterns = {each["id"]: each for each in outline(contexts, ITEMS, 10, 10)["patterns"]}
    names = {pattern_label(each): each for each in patterns.values()}
    whole = names[f"Tent → {TITLES['b']} + {TITLES['c']}"]
    assert (whole["sequences"], len(whole["parents"])) == (10, 3)
    assert "x → y" in names and "x → x → y" not in names
    elements = {number: elements_of(contexts.patterns.steps[number].tolist()) for number in patterns}
    for number, pattern in patterns.items():
        contained = {other for other in patterns if is_subsequence(elements[other], elements[number])}
        assert set(pattern["parents"]) == contained - {number}


def test_a_short_listing_still_follows_a_mission_to_its_end():
    document = outline(mine(log_of(*["p q r s"] * 10)), ITEMS, 100, 1)
    assert "p → q → r → s" in map(pattern_label, document["patterns"])


def test_the_trees_hold_every_listed_pattern_once():
    def inside(node):
        below = node.get("children", []) + node.get("patterns", []) + node.get("longer", [])
        return ([node["id"]] if "elements" in node else []) + [
            number for each in below for number in inside(each)
        ]

    document = outline(mine(LOG), ITEMS, 10, 10)
    assert sorted(inside({"children": as_trees(document)})) == [each["id"] for each in document["patterns"]]


def test_titles_stay_text_in_a_terminal():
    console = Console(file=io.StringIO(), width=200)
    print_contexts({"version": "1"} | outline(mine(LOG), ITEMS, 10, 10), console)
    assert "Tent → [bold]Gas [2J" in console.file.getvalue()
    assert "\x1b" not in console.file.getvalue()


def test_the_report_draws_patterns_with_titles_as_text_and_gives_the_caps(tmp_path):
    items = ItemTable(ITEMS.ids, {"title": [*ITEMS.fields["title"][:2], "Gas", *[None] * 23]})
    summary = mine_into(tmp_path, LOG)
    section = ElementTree.fromstring(report_section(tmp_path, items))
    drawn = [text.text for svg in section.iter("svg") for text in svg.iter("text")]
    assert {"Tent", TITLES["b"], "Gas", "→", "+"} <= set(drawn)
    assert not list(section.iter("script"))
    assert [entry.text for entry in section.iter("li")] == summary["caps"] != []


def test_the_report_says_so_when_nothing_recurs(tmp_path):
    mine_into(tmp_path, log_of("a b"))
    assert "No pattern" in report_section(tmp_path, ITEMS)

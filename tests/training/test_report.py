import io
import json
import re
from dataclasses import replace
from datetime import UTC, datetime

import lxml.html
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from markupsafe import Markup
from rich.console import Console

from pasbr.cli.output.assessment import print_assessment
from pasbr.data.items import ItemTable
from pasbr.model.bundle import Lineage, Manifest, Verdict
from pasbr.model.config import ModelConfig
from pasbr.model.network.trained import TrainingItems
from pasbr.training.evaluation.metrics import metrics
from pasbr.training.evaluation.ranking import Ranking, Samples
from pasbr.training.fit.runs import Fitting, validate
from pasbr.training.report import assess, write_report
from pasbr.training.report.axes import Axis
from pasbr.training.report.lists import coverage, price_following
from pasbr.training.report.verdict import doubt, findings
from pasbr.training.settings import for_sessions, settings_for
from support.models import sessions_of

ITEMS = 200


def validated(lists, item_count, fields):
    items = TrainingItems(ItemTable([str(row) for row in range(item_count)], fields))
    sessions = sessions_of(lists)
    changes = {"epochs": 2, "width": 16, "layers": 1}
    chosen = settings_for("default", sessions.sample_count, items.vocabulary.scale.has_prices, changes)
    validation = validate(Fitting(sessions, items, for_sessions(chosen, sessions), torch.device("cpu")))
    assert validation is not None
    return validation


@pytest.fixture(scope="module")
def validation():
    """Each shopper looks at three neighbours in price, and goes back to the first."""
    firsts = np.random.default_rng(0).integers(ITEMS - 2, size=1500)
    lists = [[first, first + 1, first + 2, first] for first in firsts]
    return validated(lists, ITEMS, {"price": [1.0 + row for row in range(ITEMS)]})


@pytest.fixture(scope="module")
def assessment(validation):
    return json.loads(json.dumps(assess(validation), allow_nan=False))


def page(tmp_path, assessment, sections=(), **fields):
    manifest = Manifest(
        version="v1",
        created=datetime.now(UTC),
        model=ModelConfig(),
        head={},
        training={},
        data={},
        metrics=assessment,
    )
    write_report(tmp_path / "report.html", manifest.model_copy(update=fields), sections)
    return (tmp_path / "report.html").read_text(encoding="utf-8")


def printed(assessment):
    text = io.StringIO()
    print_assessment(assessment, Console(file=text, width=200))
    return text.getvalue()


def test_the_model_and_the_baselines_are_judged_on_the_same_samples(validation, assessment):
    assert assessment["validation"] == metrics(validation.ranking.ranks)
    assert assessment["curve"] == validation.curve
    assert assessment["sessions"] == len(validation.held_out)
    for name in ("validation", "popularity", "session_knn"):
        assert assessment[name]["samples"] == validation.held_out.sample_count
        for metric, estimate in assessment["estimates"][name].items():
            assert estimate["interval"][0] <= assessment[name][metric] <= estimate["interval"][1]
    assert assessment["session_knn"]["hr@5"] > 95
    assert assessment["popularity"]["hr@20"] < 20
    lead = assessment["validation"]["hr@20"] - assessment["popularity"]["hr@20"]
    assert assessment["lead_over"]["popularity"]["hr@20"]["mean"] == pytest.approx(lead, abs=0.02)


def test_the_baselines_learn_nothing_from_the_sessions_that_judge_them():
    figures = assess(validated([[row, row + 1] for row in range(0, ITEMS, 2)], ITEMS, {}))
    assert figures["session_knn"]["hr@20"] == figures["popularity"]["hr@20"] == 0
    assert [group["label"] for group in figures["groups"]["target_clicks"]] == ["0"]


def test_groups_divide_the_samples(validation):
    ranking, count = validation.ranking, len(validation.held_out)
    ranks = np.tile([1, 50, 4], count).astype(np.int32)
    groups = assess(replace(validation, ranking=replace(ranking, ranks=ranks)))["groups"]

    def rows(kind):
        return [
            (each["label"], each["samples"], each["mrr@20"]["validation"]["mean"]) for each in groups[kind]
        ]

    assert rows("length") == [("1", count, 100), ("2", count, 0), ("3–4", count, 25)]
    assert rows("repeat") == [("New", 2 * count, 50), ("Repeat", count, 25)]
    assert sum(samples for _, samples, _ in rows("target_clicks")) == 3 * count


def ranked(lists, top):
    samples = Samples.of(sessions_of(lists), np.ones(ITEMS, bool), 20)
    return {"validation": Ranking(samples, np.ones(len(samples), np.int32), np.array(top))}


def test_coverage_counts_offered_items():
    rankings = ranked([[0, 1], [0, 11], [0, 9]], [[9, 2], [9, 3], [2, 4]])
    assert coverage(rankings, clicks=np.arange(12), offered=np.arange(12) < 10) == {
        "offered": 10,
        "validation": {"items": 4, "top_tenth": 33.33},
        "clicked": {"items": 2, "top_tenth": 50},
    }


def test_prices_leave_out_unpriced_items_and_the_sessions_own():
    percentiles = np.array([0.1, 0.2, 0.4, 0.7, 0.9, -1], np.float32)
    lists = [[0, 1]] * 20 + [[4, 3]] * 30 + [[5, 0]] * 20 + [[2, 0]] * 3
    rankings = ranked(lists, [[0, 1, 2, 5]] * len(lists))
    assert price_following(rankings, percentiles) == [
        {"samples": 20, "session": 10, "validation": 30, "clicked": 20},
        {"samples": 30, "session": 90, "validation": 23.33, "clicked": 70},
    ]


def test_recommended_prices_rise_with_the_sessions_and_popular_ones_do_not(assessment):
    cheapest, *_, dearest = assessment["prices"]
    assert dearest["validation"] - cheapest["validation"] > 30
    assert abs(dearest["popularity"] - cheapest["popularity"]) < 3


def test_a_lead_is_claimed_only_where_its_interval_bears_it_out(assessment):
    ahead, behind = {"mean": 2, "interval": [1, 3]}, {"mean": -2, "interval": [-3, -1]}
    leads = {
        "popularity": {"hr@20": ahead},
        "session_knn": {"hr@20": ahead | {"interval": [-1, 5]}, "mrr@20": behind},
    }
    assert findings(assessment | {"lead_over": leads}) == [
        "Against popularity: 2.0 points ahead in HR@20.",
        "Against session-kNN: no clear difference in HR@20, 2.0 points behind in MRR@20.",
    ]
    assert "whole catalogue" in findings(assessment | {"coverage": {"offered": 20}})[-1]


def test_a_wide_interval_is_called_rough(assessment):
    def with_interval(low, high):
        return assessment | {"estimates": {"validation": {"hr@20": {"interval": [low, high]}}}}

    assert doubt(with_interval(46, 54)) is None
    assert "anywhere from 40% to 60%" in str(doubt(with_interval(40, 60)))


def test_the_table_and_the_page_show_the_figures(tmp_path, assessment):
    html, text = page(tmp_path, assessment), printed(assessment)
    for name in ("validation", "popularity", "session_knn"):
        estimate = assessment["estimates"][name]["ndcg@20"]
        interval = "({:.1f}–{:.1f})".format(*estimate["interval"])
        assert f"{estimate['mean']:.1f} {interval}" in text
        assert re.search(rf"<td>{estimate['mean']:.1f}\s*<small>{re.escape(interval)}", html)
    assert html.count("<svg") == 7
    assert "rough" not in html + text
    assert not re.search(r"<script|<link|src=|href=|url\(|@import", html)


def test_the_page_escapes_text_and_keeps_ready_made_sections(tmp_path, assessment):
    sections = [Markup("<section>{}</section>").format("<b>"), "<script>"]
    html = page(tmp_path, assessment, sections, version="<script>", training={"<script>": "<script>"})
    assert "<script" not in html
    assert "<section>&lt;b&gt;</section>" in html


@pytest.mark.parametrize("fields", [{}, {"price": [1.0, None, 3.0], "available": [False, True, False]}])
@pytest.mark.parametrize("lists", [[[0, 1, 2]] * 10, [[0, 0], [1], [2, 2], [1]], [[0, 1]] * 400])
def test_a_tiny_log_gets_rough_figures_and_no_claim_of_a_lead(tmp_path, lists, fields):
    assessment = json.loads(json.dumps(assess(validated(lists, 3, fields)), allow_nan=False))
    for text in page(tmp_path, assessment), printed(assessment):
        assert "figures are rough" in text
        assert "Against" not in text


def test_a_log_that_could_not_be_validated_says_so(tmp_path):
    assert "none could be set aside" in page(tmp_path, {})
    assert "none could be set aside" in printed({})


def text_of(html, section):
    element = lxml.html.fromstring(html)
    return " ".join(" ".join(element.get_element_by_id(section).itertext()).split())


def test_the_page_gives_the_gates_verdict_and_the_comparison(tmp_path, assessment):
    def figures(hits, reciprocal):
        return {"samples": 1200, "hr@20": hits, "mrr@20": reciprocal}

    new = {"candidate": figures(41.26, 20), "live": figures(50, 19.5)}
    older = {"older": {"candidate": figures(61, 30), "live": figures(60, 30)}}
    failed = Verdict(passed=False, reasons=["<b> is `<i>`."], against="v0", figures=new | older)
    html = page(tmp_path, assessment, gate=failed)
    text = text_of(html, "gate")
    assert "&lt;b&gt; is <code>&lt;i&gt;</code>." in html
    assert "It failed the gate" in text and "live model was v0" in text and "promote v1" in text
    assert "HR@20, % 41.3 50.0 −8.7 MRR@20, % 20.0 19.5 +0.5 Older sessions" in text
    assert "HR@20, % 61.0 60.0 +1.0" in text

    first = Verdict(passed=True, reasons=["It is the first model."])
    text = text_of(page(tmp_path, {}, gate=first), "gate")
    assert "may go live It is the first model." in text and "HR@20" not in text and "promote" not in text


def test_a_retraining_blames_its_few_new_sessions_and_draws_no_lone_dots(tmp_path, assessment):
    lineage = Lineage(log="log", logged=0, records={}, since=0, until=0, parent="v0")
    data = {"events": 30_000, "sessions": 6400, "new_sessions": 95}
    few = assessment | {"sessions": 30, "curve": assessment["curve"][:1]}
    for figures in ({}, few):
        html = page(tmp_path, figures, lineage=lineage, data=data)
        assert "95 new among 6,400" in html
        assert not re.search("too small|too few clicks|A log with", html)
    assert "<svg" not in html.partition('id="learning"')[2]
    assert f"{few['curve'][0]['hr@20']:.1f}%" in text_of(html, "learning")
    afresh = lineage.model_copy(update={"restarted_with": 30_000 - 6400})
    assert "A log with 1,500 sessions" in page(tmp_path, few, lineage=afresh, data=data)


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.floats(0, 1000), min_size=1, max_size=5))
def test_an_axis_takes_in_its_values_with_a_few_ticks(values):
    axis = Axis.around(values, 200, 10)
    assert 2 <= len(axis.ticks) <= 8
    assert all(10 <= axis.at(value) <= 200 for value in values)

from pasbr.data.edits import Edits
from pasbr.data.items import ItemTable
from pasbr.training.retraining.growing import with_clicked, with_edits

FROM_A_LOG = Edits.of_table(ItemTable(["a", "b", "c"], {}))


def test_clicks_add_nothing_to_a_catalogue_that_a_feed_has_replaced():
    one_sold_out = with_edits(FROM_A_LOG, [Edits.of({"a": {"available": (False, 2.0)}})])
    fed = with_edits(FROM_A_LOG, [Edits.of({item_id: {"available": (True, 2.0)} for item_id in "abc"})])
    assert with_clicked(one_sold_out, {"new": 9}).ids == ["a", "b", "c", "new"]
    assert with_clicked(fed, {"new": 9}).ids == ["a", "b", "c"]

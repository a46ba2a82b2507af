"""An item field is declared once: a copy of the source with one more line in `FIELDS` has it everywhere."""

import csv
import io

from pasbr.client import Client
from pasbr.service.schemas.replies import Item
from support.processes import ADMIN_KEY, Service, pasbr
from support.source import copy_source

DECLARATION = '    "test_field": ItemField("name", in_replies=True),\n'


def source_with_one_more_field(folder):
    schema = copy_source(folder) / "data" / "items.py"
    text = schema.read_text(encoding="utf-8")
    schema.write_text(text.replace("\nFIELDS = {\n", "\nFIELDS = {\n" + DECLARATION), encoding="utf-8")
    return folder


def test_a_new_field_reaches_routes_replies_feeds_and_the_schema(home, by_category, tmp_path, monkeypatch):
    assert "test_field" not in Item.model_fields  # nor does this process's client know it
    monkeypatch.setenv("PYTHONPATH", str(source_with_one_more_field(tmp_path / "source")))
    edited, imported, untouched = by_category["audio"][:3]
    expected = {edited: "Acme", imported: "Zenith", untouched: None}
    (feed := tmp_path / "feed.csv").write_text(f"item_id,test_field\n{imported},Zenith\n")
    with Service(home) as service, Client(service.url, ADMIN_KEY, trust_env=False, timeout=60) as client:

        def items(*arguments):
            return pasbr("items", *arguments, "--url", service.url, admin_key=ADMIN_KEY).stdout

        client.edit_items([{"item_id": edited, "test_field": "Acme"}])
        assert "0 items added and 1 changed" in items("import", feed)
        assert "0 items added and 0 changed" in items("import", feed, "--dry-run")

        assert client.item(edited).test_field == "Acme"
        listed = {item.item_id: item.test_field for item in client.items(category="audio").items}
        exported = csv.DictReader(io.StringIO(items("export")))
        assert expected.items() <= listed.items()
        assert expected.items() <= {row["item_id"]: row["test_field"] or None for row in exported}.items()
        ranked = client.rank("s", list(expected)).model_dump()["items"]
        assert {item["item_id"]: item.get("test_field") for item in ranked} == expected

        schemas = service.shopper.get("/openapi.json").json()["components"]["schemas"]
        for name in ("Item", "ItemEdit", "RecommendedItem"):
            assert "test_field" in schemas[name]["properties"], name

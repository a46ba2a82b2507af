"""A shop with a feed and no log, started as the compose file starts it."""

import csv
import os
import subprocess
from pathlib import Path

from support.feeds import HEADER, feed_rows, kind_of
from support.processes import PASBR, Service, environment, eventually, ids
from support.source import ROOT


def test_a_feed_alone_replaces_the_demo_and_serves_every_route(home, tmp_path):
    with (tmp_path / "feed.csv").open("w", newline="") as file:
        csv.writer(file).writerows([HEADER, *feed_rows()])
    variables = environment(home=home, device="cpu") | {"LOG": "", "ITEMS": str(tmp_path / "feed.csv")}
    variables["PATH"] = f"{Path(PASBR).parent}:{os.environ['PATH']}"
    subprocess.run(["bash", ROOT / "deploy" / "first-model.sh"], env=variables, check=True)

    with Service(home) as service:

        def similar(item_id):
            return ids(service.shopper.get(f"/items/{item_id}/similar", params={"k": 9}).json())

        assert {*map(kind_of, similar("i3"))} == {0}
        service.click("a-shopper-on-day-one", "i60", "i61")
        reply = service.recommend("a-shopper-on-day-one", k=5, explain=True)
        assert reply["strategy"] == "pasbr" and {*map(kind_of, ids(reply))} == {6}
        assert all(item["because"] and item["brand"] for item in reply["items"])
        for strategy in ("popular", "context"):
            assert len(service.recommend("a-shopper-on-day-one", strategy=strategy)["items"]) == 20
        assert (
            service.admin.get("/sessions/a-shopper-on-day-one").json()["intent"][0]["category"]
            == "Kitchen > Baking"
        )
        (model,) = (each for each in service.admin.get("/models").json() if each["live"])
        assert "too few clicks" in service.admin.get(f"/models/{model['version']}/report").text

        service.edit({"item_id": "new", "title": "Wooden jigsaw puzzle comet", "brand": "maker3"})
        assert similar("new")[0] == "i3"
        eventually(lambda: "new" in similar("i3"))

"""A shop's whole use of an installed `pasbr`, by its command and HTTP alone.

As a script, it takes the command and an empty folder.
"""

import json
import random
import subprocess
import sys
from pathlib import Path

from support.processes import ADMIN_KEY, RedisServer, Service, environment, eventually, ids


def _write_shop(folder):
    """Shoppers mostly step from an item to the next one."""
    dice, clicks = random.Random(0), ["session_id,item_id,timestamp"]
    for session in range(600):
        item = dice.randrange(60)
        for step in range(dice.randint(2, 6)):
            clicks.append(f"s{session},i{item},{1_700_000_000 + session * 3000 + step * 20}")
            item = (item + dice.choice([1, 1, 1, 2, 7])) % 60
    items = ["item_id,category,price", *(f"i{item},c{item // 10},{5 + item % 10}" for item in range(60))]
    for name, rows in (("clicks.csv", clicks), ("items.csv", items)):
        (folder / name).write_text("\n".join(rows))
    return folder / "clicks.csv", folder / "items.csv"


class Cycle:
    def __init__(self, command, folder):
        self._command, self._folder = str(command), folder
        self._home = folder / "home"

    def run(self, *arguments, **settings):
        variables = environment(**{"home": self._home, "device": "cpu", "admin_key": ADMIN_KEY} | settings)
        command = [self._command, *map(str, arguments)]
        result = subprocess.run(command, env=variables, cwd=self._folder, capture_output=True, text=True)
        assert result.returncode == 0 and "Traceback" not in result.stderr, result.stderr
        return result.stdout

    def _serve(self, home, **settings):
        home.mkdir(exist_ok=True)
        service = Service(home, **settings)
        service.command = (self._command, "serve")
        return service

    def on_one_machine(self):
        assert "retrain" in self.run("--help")
        for command in ("train", "serve", "retrain", "models", "items", "forget"):
            assert "Usage" in self.run(command, "--help")
        clicks, items = _write_shop(self._folder)
        self.run("inspect", clicks, "--items", items)
        self.run("train", clicks, "--items", items, "--set", "epochs=2")
        assert json.loads(self.run("evaluate", clicks, "--json"))["version"]
        with self._serve(self._home) as service:
            service.click("shopper-on-one-machine", "i3", "i4")
            assert "i5" in ids(service.recommend("shopper-on-one-machine", k=5))
            service.edit({"item_id": "i5", "available": False})
            eventually(lambda: "i5" not in ids(service.recommend("shopper-on-one-machine", k=5)))
            assert service.shopper.post("/recommendations", json={"items": [1.5]}).status_code == 422
            for path in ("/", "/docs", "/openapi.json", "/metrics"):
                assert service.shopper.get(path).status_code == 200, path
        self.run("retrain", "--promote")
        assert len(json.loads(self.run("models", "list", "--json"))) == 2
        return self

    def on_storage(self, url, name):
        """Moves a backup of the home into the storage, and serves that from an empty disk."""
        folder = self._folder / name
        folder.mkdir()
        self.run("backup", folder / "moved")
        with RedisServer(folder) as redis:
            shared = {"storage": url, "redis": redis.url}
            older, _ = sorted(
                each["version"]
                for each in json.loads(self.run("models", "list", "--json", home=folder / "moved", **shared))
            )
            with self._serve(folder / "replica", **shared) as service:
                service.click("shopper-on-a-replica", "i13", "i14")
                assert "i15" in ids(service.recommend("shopper-on-a-replica", k=5))
                self.run("models", "rollback", home=folder / "job", **shared)
                eventually(lambda: service.shopper.get("/health/ready").json()["model_version"] == older)


if __name__ == "__main__":
    place = Path(sys.argv[2])
    Cycle(sys.argv[1], place).on_one_machine().on_storage(f"file://{place}/storage", "shared")

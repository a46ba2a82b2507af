from pathlib import Path

import pytest

from pasbr.data.readers import read_log


@pytest.fixture
def write(tmp_path):
    def write(content, name="log.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


class Read:
    """A log in the terms that tests assert on."""

    def __init__(self, log):
        self.log, self.summary, self.dropped = log, log.summary, log.summary["dropped"]
        ids, offsets = log.items.ids, log.sessions.offsets
        self.sessions = [
            [ids[row] for row in log.sessions.items[offsets[s] : offsets[s + 1]]]
            for s in range(len(offsets) - 1)
        ]
        self.notes = " ".join(log.summary["notes"])
        assert self.summary["events"] + sum(self.dropped.values()) == self.summary["rows"]

    def field(self, name):
        return dict(zip(self.log.items.ids, self.log.items.column(name), strict=True))

    def lines(self, reason):
        return [example["line"] for example in self.summary["examples"][reason]]


@pytest.fixture
def read(write):
    """Reads text, bytes or paths; keywords are `--column` options."""

    def read(*sources, items=None, **columns):
        paths = [
            write(source, f"log{number}.csv") if isinstance(source, str | bytes) else source
            for number, source in enumerate(sources)
        ]
        items = write(items, "items.csv") if isinstance(items, str | bytes) else items
        return Read(read_log(paths, items=items, columns=columns))

    return read


@pytest.fixture
def exports():
    """The folder of invented files in the shapes of platforms' exports."""
    return Path(__file__).with_name("exports")

"""Seeded mutation fuzzing: a damaged file is read or refused with a message, and soon."""

import json
import os
import random
import re
import time
from contextlib import suppress
from pathlib import Path

import pytest

from pasbr.common.errors import PasbrError
from pasbr.data.feed import Feed
from pasbr.data.readers import read_items, read_log, with_samples

ROUNDS = int(os.environ.get("PASBR_FUZZ_ROUNDS", "12"))
SAMPLES = {
    path.name: path.read_text(encoding="utf-8") for path in Path(__file__).with_name("exports").iterdir()
}
PRODUCT = {"product_id": "a", "price": 9}
TRACK = {"event": "Order Completed", "anonymousId": "v", "timestamp": "2025-03-14T10:00:00Z"}
SAMPLES["segment-orders"] = "".join(
    json.dumps(TRACK | {"properties": each}) + "\n" for each in (PRODUCT, {"products": [PRODUCT] * 2}) * 2
)
SAMPLES["ga4-orders"] = "event_timestamp,event_name,user_pseudo_id,event_params,items\n" + "".join(
    f'170000000{n},purchase,1.1,"[{{""key"": ""ga_session_id"", ""value"": {{""int_value"": 7}}}}]",'
    '"[{""item_id"": ""a"", ""price"": 9, ""price_in_usd"": 10}]"\n'
    for n in range(4)
)
PIECES = [
    *"\"',;|\\/<>&{}[]:=%\n\t\0 é",
    "",
    "NULL",
    "-1",
    "0",
    "1e999",
    "9" * 30,
    "x" * 300,
    "[]",
    "id:10",
    "jug",
]


def mutated(text, random):
    tokens = re.findall(r"\w+|\W", text)
    for _ in range(random.randint(1, 4)):
        at = random.randrange(len(tokens))
        tokens[at : at + random.choice([0, 1, 1, 1, 9])] = [random.choice(random.choice([PIECES, tokens]))]
    lines = "".join(tokens).splitlines(keepends=True)
    if random.random() < 0.3:
        lines = lines[:1] + random.choices(lines, k=random.randint(0, 6))
    return "".join(lines)[: random.choice([None] * 9 + [random.randrange(len(text))])]


@pytest.mark.parametrize("name", sorted(SAMPLES))
def test_no_traceback_and_no_hang(write, name):
    for seed in range(ROUNDS):
        path, start = write(mutated(SAMPLES[name], random.Random(f"{name} {seed}"))), time.thread_time()
        with suppress(PasbrError):
            if "orders" in name:
                json.dumps(with_samples(read_log([path], visitor_keys=True)), allow_nan=False)
            else:
                Feed.of(read_items(path), {}, replace=True)
        assert time.thread_time() - start < 10, seed

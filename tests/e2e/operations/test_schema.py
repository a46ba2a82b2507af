import subprocess
import sys
from pathlib import Path

import pytest

from support.processes import ADMIN_KEY, Service

CHECKS = (
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_schema_conformance",
)


@pytest.mark.slow
def test_schemathesis_finds_no_500_and_no_reply_outside_the_schema(home, store, tmp_path, item_ids):
    # Half of its ids are real ones, or most requests would end at a 404 or get popular items.
    (tmp_path / "schemathesis.toml").write_text(
        f"""
        dictionaries.items.values = {item_ids[:30]}
        dictionaries.sessions.values = ["known"]
        [parameters]
        "path.item_id" = {{ dictionary = "items", probability = 0.5 }}
        "path.session_id" = {{ dictionary = "sessions", probability = 0.5 }}
        """
    )
    with Service(home, **store) as service:
        service.click("known", *item_ids[:4])
        command = [
            *(Path(sys.executable).with_name("schemathesis"), "run", f"{service.url}/openapi.json"),
            *("--header", f"Authorization: Bearer {ADMIN_KEY}", "--checks", ",".join(CHECKS)),
            *("--phases", "examples,coverage,fuzzing", "--max-examples", "40", "--seed", "0"),
            *("--suppress-health-check", "all", "--request-timeout", "120", "--max-redirects", "0"),
        ]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    print(result.stdout)
    assert result.returncode == 0, result.stderr
    assert "A request failed" not in service.log.read_text()

"""The merchandiser's rules: one document beside the releases, so that it is shared and backed up with them."""

import orjson
from pydantic import ValidationError

from ..common.errors import PasbrError
from ..common.files import read_document, signature, write_document
from ..data.merchandising import MAX_RULES, Rule
from .registry import Home

FORMAT_VERSION = 1
FILE_NAME = "models/rules.json"
MAX_BYTES = 4 * 2**20


def read_rules(home: Home) -> dict[str, Rule]:
    """In the order of their names."""
    stored = read_document(home.path / FILE_NAME, FORMAT_VERSION).get("rules", {})
    try:
        return {name: Rule.model_validate(stored[name]) for name in sorted(stored)}
    except ValidationError as error:
        raise PasbrError(
            f"{home.path / FILE_NAME} is damaged. Restore it from a backup, or delete it."
        ) from error


def change_rule(home: Home, name: str, rule: Rule | None) -> bool:
    """Store a rule, or with None delete it. Returns whether there was one of that name."""
    with home.lock():
        rules = read_rules(home)
        existed = rules.pop(name, None) is not None
        rules |= {name: rule} if rule else {}
        stored = {name: each.model_dump(mode="json", exclude_none=True) for name, each in rules.items()}
        if rule and (len(rules) > MAX_RULES or len(orjson.dumps(stored)) > MAX_BYTES):
            raise PasbrError(
                f"A shop may have {MAX_RULES:,} rules, of {MAX_BYTES // 2**20} MB in all. Delete some first."
            )
        if rule or existed:
            write_document(home.path / FILE_NAME, FORMAT_VERSION, {"rules": stored})
    return existed


class RuleWatcher:
    def __init__(self) -> None:
        self._signature: list[int] | None = None

    def changed(self, home: Home) -> dict[str, Rule] | None:
        """The rules, if their file is not the one that was last read."""
        if (found := signature(home.path / FILE_NAME)) == self._signature:
            return None
        rules, self._signature = read_rules(home), found
        return rules

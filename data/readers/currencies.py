"""Currency detection, so that prices in different currencies are never compared."""

import unicodedata
from collections.abc import Iterable

from ...common.errors import PasbrError
from .names import ColumnOptions
from .values import NULL_USER_IDS

_CODES_OF_SIGNS: dict[str, list[str]] = {
    sign: [*codes.split()]
    for signs, codes in {
        "€ EURO EUROS": "EUR",
        "£": "GBP",
        "$": "USD CAD AUD NZD SGD HKD TWD MXN ARS CLP COP UYU BRL",
        "US$": "USD",
        "R$": "BRL",
        "¥": "JPY CNY",
        "円": "JPY",
        "元": "CNY TWD",
        "KR": "SEK NOK DKK ISK",
        "₹": "INR",
        "RS": "INR PKR LKR NPR",
        "₽ РУБ": "RUB",
        "₴ ГРН": "UAH",
        "ZŁ": "PLN",
        "KČ": "CZK",
        "FT": "HUF",
        "FR": "CHF",
        "LEI": "RON",
        "RP": "IDR",
        "R": "ZAR",
        "₩": "KRW",
        "₺": "TRY",
        "₪": "ILS",
        "₫": "VND",
        "฿": "THB",
        "₱": "PHP",
        "₦": "NGN",
    }.items()
    for sign in signs.split()
}
_NO_CURRENCY = {word.upper() for word in NULL_USER_IDS} | {"PC", "PCS"}


def _codes(mark: str) -> list[str]:
    """The currencies that a sign or a code can mean."""
    mark = unicodedata.normalize("NFKC", mark).strip().upper().removesuffix(".")
    if mark in _NO_CURRENCY:
        return []
    return _CODES_OF_SIGNS.get(mark) or (_CODES_OF_SIGNS["$"] if mark.endswith("$") else [mark])


def currencies(marks: Iterable[str]) -> list[str]:
    """One mark for each currency. `$` beside `USD` is the same one, but beside `EUR` it is another."""
    found: dict[str, list[str]] = {}
    for mark in sorted(set(marks), key=lambda mark: (len(_codes(mark)), not mark.isascii(), mark)):
        codes = _codes(mark)
        if codes and not any(set(codes) & set(other) for other in found.values()):
            found[mark.strip()] = codes
    return sorted(found)


def is_foreign(mark: str, options: ColumnOptions) -> bool:
    """Whether a price with this mark is not in the currency that the user chose."""
    wanted, codes = options.given.get("only_currency"), _codes(mark)
    return bool(wanted and codes) and not set(codes) & set(_codes(wanted or ""))


def several_currencies(what: object, found: list[str], options: ColumnOptions) -> PasbrError:
    return PasbrError(
        f"{what} has prices in {', '.join(mark[:20] for mark in found[:8])}, which cannot be compared. Keep those "
        f"of one currency with {options.option('only_currency', found[0][:20])}, or do without prices: "
        f"{options.option('price', 'none')}."
    )

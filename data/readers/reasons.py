"""Why a row does not become an event."""

from enum import IntEnum, auto


class Reason(IntEnum):
    """The names, in lower case, are the keys of a summary's `dropped`."""

    KEPT = 0
    EMPTY = auto()  # not counted as a row at all
    # Rows that should have been events. A large share of these stops the read.
    MALFORMED = auto()
    NO_ITEM = auto()
    NO_SESSION = auto()
    BAD_TIME = auto()
    BAD_POSITION = auto()
    UNKNOWN_TYPE = auto()
    # Rows that were understood, and are left out on purpose.
    CUT_OFF = auto()
    TOTALS = auto()
    REPEATED_HEADER = auto()
    NOT_INTEREST = auto()
    RETURN = auto()
    DUPLICATE = auto()
    CRAWLER = auto()

    @property
    def key(self) -> str:
        return self.name.lower()

    @property
    def unusable(self) -> bool:
        return Reason.MALFORMED <= self <= Reason.UNKNOWN_TYPE


DESCRIPTIONS = {
    Reason.MALFORMED: "too many or too few cells, or a broken record",
    Reason.NO_ITEM: "no item id",
    Reason.NO_SESSION: "no session, user or basket id",
    Reason.BAD_TIME: "time missing or unreadable",
    Reason.BAD_POSITION: "position missing or not a number",
    Reason.UNKNOWN_TYPE: "unknown event type",
    Reason.CUT_OFF: "last line cut off",
    Reason.TOTALS: "totals or footer row",
    Reason.REPEATED_HEADER: "header repeated",
    Reason.NOT_INTEREST: "not interest in an item (removals, refunds, other pages)",
    Reason.RETURN: "returns (negative quantity)",
    Reason.DUPLICATE: "exact duplicate",
    Reason.CRAWLER: "crawler (a session or user far busier than the rest)",
}

TYPE_HINT = "Say what each means with --column type.VALUE=view, cart, purchase or ignore."

"""The one kind of failure that a user can mend."""


class PasbrError(Exception):
    """Bad input or set-up. The message names the cause and is shown without a traceback."""

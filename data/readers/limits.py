"""What the reader refuses. The limits on items are in `model.items`."""

MAX_LINE_BYTES = 1 << 20
MAX_JSON_LINE_BYTES = 16 << 20  # one line may hold a whole session
MAX_COLUMNS = 1_000
MAX_ROWS = 2_000_000_000  # row numbers are 32-bit
MAX_UNUSABLE_SHARE = 1 / 3

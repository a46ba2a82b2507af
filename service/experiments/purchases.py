"""Which archived purchases count as revenue."""

from ...home.archive import Archive

# The purchases of a session without an order id are one order. Only the shop's own server may say that one took place
# before it arrived. `$trusted_from` is the time from which a purchase needs the admin key.
ORDER_LINES = """
    SELECT key, session_id, order_id, item_id, item_group, batch, place, received,
        if(trusted, least(time, received), received) AS time, unit_price * coalesce(quantity, 1) AS amount
    FROM clicks WHERE type = 'purchase' AND (trusted OR received < $trusted_from)
    QUALIFY row_number() OVER (PARTITION BY session_id, order_id, item_id ORDER BY batch, place) = 1"""


def first_trusted_purchase(archive: Archive) -> float | None:
    """When the shop began to send purchases with the admin key."""
    return archive.query("SELECT min(received) FROM clicks WHERE type = 'purchase' AND trusted").fetchall()[
        0
    ][0]

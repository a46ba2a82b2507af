"""The trackers and order exports that are known, as data. `readers/exports.py` interprets them.

A role that a tracker's table does not fill goes by the general names. Besides a log's roles there are:

    other_id       may name the item too; it is taken if the items file knows more of its values
    item_name      stands in for a missing id
    other_user     further ids by which a visitor can be erased
    subcategory    the levels below `category`
    line_total     the price of the whole quantity
    usd_price      the price, converted by the tracker
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

from ..names import EventKind
from .header import FILLED, Platform, Rule


@dataclass(frozen=True, kw_only=True)
class LogExport(Platform):
    types: Mapping[EventKind, str] = field(default_factory=dict)  # besides the general ones
    ignored: Rule = field(default_factory=dict)
    is_orders: bool = False  # every row is a purchase
    cancelled: Rule = field(default_factory=dict)  # one such row cancels its whole order
    packed_lines: str = ""  # the columns that each hold an order's line, as `key:value|key:value`
    sessions_per_user: bool = False  # a session's id is its start time, which two visitors can share


def _under(parents: str, **columns: str) -> dict[str, str]:
    """Each role's fields, below each of these parents. An empty parent stands for the top level."""
    return {
        role: "|".join(f"{parent}.{name}" for name in names.split("|") for parent in parents.split("|"))
        for role, names in columns.items()
    }


SHOPIFY_ORDERS = LogExport(
    name="Shopify orders",
    headers=(("Name", "Lineitem sku|Lineitem name", "Lineitem quantity|Financial Status"),),
    columns={
        "basket": "Name",
        "user": "Email",
        "time": "Created at",
        "item": "Lineitem sku",
        "item_name": "Lineitem name",
        "title": "Lineitem name",
        "brand": "Vendor",
        "quantity": "Lineitem quantity",
        "price": "Lineitem price",
        "regular_price": "Lineitem compare at price",
        "currency": "Currency",
    },
    is_orders=True,
    ignored={"Lineitem quantity": ["0"]},  # taken out of the order
    cancelled={"Financial Status": ["refunded", "voided", "expired"], "Cancelled at": [FILLED]},
)

_UNPAID = ["cancelled", "canceled", "refunded", "failed", "trash", "draft", "checkoutdraft"]
WOOCOMMERCE_ORDERS = LogExport(
    name="WooCommerce orders",
    headers=(
        ("order_id|order_number", "line_item_1"),
        ("order_id|order_number", "status", "item_product_id|item_sku|line_items.product_id"),
        ("Order Number", "Order Status", "Item Cost|Item #"),
    ),
    columns={
        "basket": "order_id|order_number",
        "user": "customer_id|customer_user|customer_email|billing_email|Email (Billing)",
        "other_user": "customer_email|billing_email",
        "time": "order_date|date",
        "price": "Item Cost",
        "currency": "order_currency",
    }
    | _under("line_items|item|", item="sku|variation_id|product_id", quantity="quantity")
    | _under("line_items|item", title="name", line_total="sub_total|subtotal|total"),
    is_orders=True,
    cancelled={"status|order_status": [*_UNPAID, *(f"wc{status}" for status in _UNPAID)]},
    packed_lines="line_item_*",
)

GOOGLE_ANALYTICS = LogExport(
    name="Google Analytics 4",
    headers=(("event_name", "user_pseudo_id"),),
    columns={
        "session": "event_params.ga_session_id|ga_session_id",
        "user": "user_pseudo_id|user_id",
        "time": "event_timestamp",
        "type": "event_name",
        "basket": "ecommerce.transaction_id|transaction_id",
        "currency": "event_params.currency",
    }
    | _under(
        "items|",
        item="item_id",
        other_id="item_variant",
        title="item_name",
        brand="item_brand",
        category="item_category",
        subcategory="item_category2|item_category3|item_category4|item_category5",
        price="price",
        usd_price="price_in_usd",
        quantity="quantity",
    ),
    sessions_per_user=True,
)

_SPEC_FIELDS = {
    "item": "product_id|item_id|sku",
    "other_id": "sku|variant_id|variant",
    "title": "product_name|name",
    "brand": "brand",
    "category": "category",
    "price": "price",
    "quantity": "quantity",
    "currency": "currency",
    "basket": "order_id",
}
_SPEC_TYPES = {
    EventKind.VIEW: "viewedproduct vieweditem viewproductdetails viewitemdetails",
    EventKind.LIST_CLICK: "clickedproduct",
    EventKind.CART: "addedproduct wishlistproductaddedtocart additemtocart itemaddedtocart",
    EventKind.PURCHASE: "completedorder completepurchase completedpurchase purchasecompleted",
    EventKind.NOT_INTEREST: """productssearched productlistfiltered viewedproductcategory promotionviewed
        promotionclicked removedproduct checkoutstepviewed checkoutstepcompleted paymentinfoentered orderupdated
        productremovedfromwishlist productshared cartshared productreviewed couponentered couponapplied
        coupondenied couponremoved""",
}
SEGMENT = LogExport(
    name="Segment or RudderStack",
    headers=(
        ("anonymousId", "event", "properties.*|messageId|originalTimestamp|event_text"),
        ("userId", "event", "messageId|originalTimestamp"),
    ),
    columns={
        "session": "context.sessionId",
        "user": "anonymousId|userId",
        "time": "timestamp|originalTimestamp|sentAt|receivedAt",
        "type": "event|type",
    }
    | _under("properties.products|properties|products|", **_SPEC_FIELDS),
    types=_SPEC_TYPES,
    sessions_per_user=True,
)

AMPLITUDE = LogExport(
    name="Amplitude",
    headers=(("event_type", "amplitude_id"), ("event_type", "device_id", "event_properties*")),
    columns={
        "session": "session_id",
        "user": "device_id|user_id|amplitude_id",
        "time": "event_time|client_event_time|time",
        "type": "event_type",
    }
    | _under("event_properties.products|event_properties|", **_SPEC_FIELDS),
    types=_SPEC_TYPES,
    sessions_per_user=True,
)

_ECOMMERCE = "com_snowplowanalytics_snowplow_ecommerce"
SNOWPLOW_PRODUCTS = f"contexts_{_ECOMMERCE}_product"
SNOWPLOW = LogExport(
    name="Snowplow",
    headers=(("domain_sessionid|domain_userid", "derived_tstamp|collector_tstamp|dvce_created_tstamp"),),
    columns={
        "session": "domain_sessionid",
        "user": "domain_userid|user_id",
        "other_user": "network_userid|ecommerce_user_id",
        "time": "derived_tstamp|collector_tstamp|dvce_created_tstamp",
        "type": f"ecommerce_action_type|unstruct_event_{_ECOMMERCE}_snowplow_ecommerce_action.type"
        "|se_action|event_name|event",
        "basket": f"transaction_id|contexts_{_ECOMMERCE}_transaction.transaction_id|ti_orderid",
        "item": f"{SNOWPLOW_PRODUCTS}.id|product_id|ti_sku",
        "regular_price": f"{SNOWPLOW_PRODUCTS}.list_price|product_list_price",
    }
    | _under(
        f"{SNOWPLOW_PRODUCTS}|product|ti",
        title="name",
        brand="brand",
        category="category",
        price="price",
        quantity="quantity",
        currency="currency",
    ),
    types={
        EventKind.PURCHASE: "transactionitem",
        EventKind.NOT_INTEREST: "promoview promoclick checkoutstep trnserror sitesearch pageping",
    },
    ignored={"event": ["transaction"]},  # the order's own row, beside one `transaction_item` for each line
)

LOG_EXPORTS = (SHOPIFY_ORDERS, WOOCOMMERCE_ORDERS, GOOGLE_ANALYTICS, SNOWPLOW, AMPLITUDE, SEGMENT)

"""The shapes of the replies that the page at `/` draws, for the OpenAPI schema."""

from pydantic import Field

from .replies import Context, Intent, Reply, Tolerance


class Shop(Reply):
    items: int = Field(description="On sale.", examples=[412])
    has_prices: bool
    categories: list[str] = Field(description="The largest ones, largest first.", examples=[["skirts"]])
    tags: list[str] = Field(description="The commonest ones, commonest first.")


class ToleranceOnShelf(Tolerance):
    prices: list[float] = Field(description="Prices of the category's items, from the lowest to the highest.")


class TitledContext(Context):
    titles: list[list[str]] = Field(description="As `elements`, with titles where there are any.")


class Insights(Reply):
    trail: list[str] = Field(
        description="The clicks that the network reads, oldest first.", examples=[["A13"]]
    )
    intent: list[Intent]
    price_tolerance: list[ToleranceOnShelf]
    contexts: list[TitledContext]


class RouteTraffic(Reply):
    route: str = Field(examples=["click"])
    requests: int
    refused: int = Field(description="With a 4xx status.")
    failed: int = Field(description="With a 5xx status.")
    mean_ms: float
    p50_ms: float | None = Field(description="A histogram bucket's upper bound; null beyond the last.")
    p99_ms: float | None = Field(description="Likewise.")


class Traffic(Reply):
    routes: list[RouteTraffic]
    fallbacks: int = Field(description="Replies of popular items.")
    unknown_item_clicks: int
    store_errors: int


class MinedPattern(Reply):
    id: int
    titles: list[list[str]] = Field(
        description="One list for each click or order.", examples=[[["Tent"], ["Stove"]]]
    )
    sequences: int = Field(description="How many contain it.")


class Community(Reply):
    id: int | None = Field(description="Null for the patterns outside any community.")
    patterns: list[MinedPattern]


class MinedContexts(Reply):
    patterns: int = Field(description="All that the model holds.")
    sequences: int = Field(description="Customers and anonymous sessions that they were mined from.")
    communities: list[Community]

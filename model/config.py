"""The switches that shape a network. A bundle records them, so that it can be rebuilt."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

Fusion = Literal["add", "concat", "mul", "gated"]


class ModelConfig(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    # `paper` is the network as published. `default` adds cosine scores, category and price in the item
    # vector, age embeddings, a skip connection and the repeat bonus, and drops the input networks.
    architecture: Literal["default", "paper"] = "default"
    width: int = Field(default=64, ge=4, le=1024)
    layers: int = Field(default=1, ge=1, le=8)  # pairs of EOPA and SGAT
    max_clicks: int = Field(default=20, ge=1, le=200)  # the newest clicks that the network reads
    fusion: Fusion = "add"
    dropout: float = Field(default=0.2, ge=0, le=0.9)
    item_dropout: float = Field(default=0.3, ge=0, le=0.9)
    price_fit: bool = True
    # A factor on price_fit in the categories that a session has visited. If it is set, the head fits none.
    price_emphasis: float = Field(default=1.0, ge=0, le=10)
    # Without it, a score is a weighted sum of five signals, and nothing reads text, brands, paths or variants.
    learned_head: bool = True
    # A session is ranked for as a cart, and no network is trained. It is on where a log has little but orders.
    orders_only: bool = False
    # The paper's three ablations.
    price: bool = True
    intent: bool = True
    dynamic_interest: bool = True

    @property
    def state_width(self) -> int:
        """The width of a node once every graph layer has added its features."""
        return (2 * self.layers + 1) * self.width

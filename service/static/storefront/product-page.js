// A product's own page, down to its widgets.

import { button, h } from "../dom.js";
import { categoryLabel, money, nameOf } from "../format.js";
import { picture } from "./product.js";

export function productPage(item, shop, cart, openCart) {
  const label = () => (cart.has(item) ? "In the cart: view it" : "Add to cart");
  const action = button(label(), onclick, { class: "primary" });

  function onclick() {
    if (cart.has(item)) return openCart();
    cart.add(item);
    action.textContent = label();
  }

  const about = [item.brand, item.category && categoryLabel(item.category)].filter(Boolean).join(" · ");
  const before = item.regular_price > item.price && h("s", {}, money(item.regular_price));
  return h(
    "section",
    { class: "panel product-page", "aria-label": "Product", "data-item": item.item_id },
    picture(item, shop),
    h(
      "div",
      {},
      about && h("bdi", { class: "note" }, about),
      h("h2", { tabindex: -1 }, h("bdi", { class: "name" }, nameOf(item))),
      item.price != null && h("p", { class: "price" }, money(item.price), before),
      action,
    ),
  );
}

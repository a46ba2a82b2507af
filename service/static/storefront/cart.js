// The cart, and its page.

import { button, h, note } from "../dom.js";
import { counted, money, nameOf } from "../format.js";
import { product } from "./product.js";

/** It holds one of each product. `report` gets each change, as an event's type and its items. */
export class Cart {
  #items = new Map();
  #report;

  constructor(report) {
    this.#report = report;
  }

  items = () => [...this.#items.values()];
  has = (item) => this.#items.has(item.item_id);
  clear = () => this.#items.clear();

  add(item) {
    this.#items.set(item.item_id, { ...item, explored: false });
    this.#report("cart", [item]);
  }

  remove(item) {
    this.#items.delete(item.item_id);
    this.#report("remove_from_cart", [item]);
  }

  order() {
    const items = this.items();
    this.clear();
    this.#report("purchase", items);
  }
}

function total(items) {
  const priced = items.filter((item) => item.price != null);
  return priced.length > 0 && h("b", { class: "price" }, money(priced.reduce((sum, item) => sum + item.price, 0)));
}

/** `redraw` takes what the page should say if the cart is now empty. */
export function cartPage(cart, shop, { onClick, redraw, isCustomer, message }) {
  const items = cart.items();
  const lines = items.map((item) => {
    const line = product(item, shop, () => onClick(item));
    const remove = () => (cart.remove(item), redraw());
    line.append(button("Remove", remove, { class: "remove", "aria-label": `Remove ${nameOf(item)}` }));
    return line;
  });

  function order() {
    cart.order();
    const next = isCustomer
      ? "In some ten seconds, a new session finds it in this customer's history."
      : "The recommendations now leave out what was bought.";
    redraw(`The order is placed. ${next}`);
  }

  // A real shop's experiments would count a made-up order as revenue.
  const checkout = shop.demo && button("Place the order", order, { class: "primary" });
  return h(
    "section",
    { class: "panel cart", "aria-label": "Cart" },
    h("h2", { tabindex: -1 }, "Cart"),
    items.length
      ? [h("ul", { class: "rows" }, lines), h("footer", {}, counted(items.length, "product"), total(items), checkout)]
      : note(message ?? "It is empty. Open a product and add it, to see what goes with it."),
  );
}

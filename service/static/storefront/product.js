// One product, as a card in the grid or a row in a list. It may lack any field but its id.

import { h, webAddress } from "../dom.js";
import { categoryLabel, money, nameOf } from "../format.js";
import { tile } from "./tile.js";

const EXPLORED = "Too new to judge, so it is shown to give it a chance of a click.";

export function picture(item, shop) {
  const src = webAddress(item.image);
  const onerror = (event) => event.target.replaceWith(tile(item, shop));
  return src ? h("img", { class: "picture", alt: "", loading: "lazy", onerror, src }) : tile(item, shop);
}

/** Without `onclick` it is only shown. */
export function product(item, shop, onclick, ...remarks) {
  const href = webAddress(item.url);
  const words = h(
    "span",
    { class: "words" },
    h("bdi", { class: "name", title: nameOf(item) }, nameOf(item)),
    item.price != null && h("b", { class: "price" }, money(item.price)),
    item.category && h("bdi", { class: "category", title: item.category }, categoryLabel(item.category)),
    item.explored && h("span", { class: "badge explored", title: EXPLORED }, "new, on trial"),
    remarks,
  );
  return h(
    "li",
    { class: "product", "data-item": item.item_id },
    h(
      onclick ? "button" : "div",
      { class: "face", ...(onclick && { type: "button", onclick }) },
      picture(item, shop),
      words,
    ),
    href &&
      h("a", { href, target: "_blank", rel: "noreferrer", "aria-label": `Open ${nameOf(item)} in the shop` }, "↗"),
  );
}

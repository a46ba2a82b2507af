// The catalogue: search, categories, and a grid of products.

import { callShop, newestOnly } from "../api.js";
import { button, fill, h, note } from "../dom.js";
import { categoryLabels, counted } from "../format.js";
import { product } from "./product.js";
import { staleNotice } from "./stale.js";

const PAGE_SIZE = 12;
const MAX_CHIPS = 14;
const TYPING_PAUSE_MS = 150;

export function catalogue(shop, onClick) {
  let category = "";
  let clicked = new Set();
  let typing;

  const grid = h("ul", { class: "grid" });
  const total = h("span", { class: "note", role: "status" });
  const more = button("Show more", () => load(stale.isStale() ? 0 : grid.children.length), { class: "more", hidden: true });
  const search = h("input", {
    type: "search",
    maxlength: 200,
    placeholder: "Search the catalogue",
    "aria-label": "Search the catalogue",
    oninput() {
      clearTimeout(typing);
      typing = setTimeout(() => load(0), TYPING_PAUSE_MS);
    },
  });
  const chips = [["", "All"], ...categoryLabels(shop.categories.slice(0, MAX_CHIPS))].map(([name, label]) =>
    button(label, () => choose(name), { value: name }),
  );
  const others = h(
    "select",
    { "aria-label": "More categories", onchange: () => choose(others.value) },
    [["", "More…"], ...categoryLabels(shop.categories.slice(MAX_CHIPS))].map(([value, label]) =>
      h("option", { value }, label),
    ),
  );
  const nothing = note();
  const stale = staleNotice("These products may not match the search.", [grid, total], () => load(0));

  function choose(name) {
    category = others.value = name;
    if (others.selectedIndex < 0) others.value = "";
    for (const chip of chips) chip.ariaPressed = chip.value === name;
    load(0);
  }

  function markClicked() {
    for (const card of grid.children) card.classList.toggle("clicked", clicked.has(card.dataset.item));
  }

  const load = newestOnly(
    (offset) =>
      stale.watch(
        callShop("items", { query: { q: search.value, offset, limit: PAGE_SIZE, ...(category && { category }) } }),
      ),
    (found, offset) => {
      const cards = found.items.map((item) => product(item, shop, () => onClick(item)));
      if (offset) {
        grid.append(...cards);
        cards[0]?.querySelector("button").focus();
      } else fill(grid, cards);
      total.textContent = counted(found.total, "product");
      nothing.textContent = found.total ? "" : "Nothing on sale matches.";
      more.hidden = grid.children.length >= found.total;
      markClicked();
    },
  );
  choose("");

  return {
    element: h(
      "section",
      { class: "catalogue", "aria-label": "Catalogue" },
      h("div", { class: "search" }, search, total),
      shop.categories.length > 0 &&
        h("div", { class: "chips", role: "group", "aria-label": "Categories" }, chips, others.length > 1 && others),
      stale.element,
      grid,
      nothing,
      more,
    ),
    category: () => category,
    catchUp: () => stale.isStale() && load(0),
    show({ clicks }) {
      clicked = new Set(clicks.map((item) => item.item_id));
      markClicked();
    },
  };
}

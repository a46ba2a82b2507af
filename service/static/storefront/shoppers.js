// Two shoppers in one category: one clicks its cheap products, and the other its dear ones.

import { call, callShop } from "../api.js";
import { fill, h, note, openDialog } from "../dom.js";
import { money } from "../format.js";
import { product } from "./product.js";
import { toleranceBar } from "./tolerance.js";

const CLICKS = 3;
const SHOWN = 4;
const SHELF_SIZE = 200;
const PAUSE_MS = 900;

/** The category's popular products that have a price, the most popular first. */
async function pricedProducts(category) {
  const { items } = await callShop("items", { query: { limit: SHELF_SIZE, ...(category && { category }) } });
  return items.filter((item) => item.price != null);
}

/** The chosen category, or else the first in which prices differ. */
async function findCategory(shop, chosen) {
  for (const category of [...(chosen ? [chosen] : shop.categories.slice(0, 10)), ""]) {
    const products = await pricedProducts(category);
    if (new Set(products.map((item) => item.price)).size > 1) return { category, products };
  }
  return {};
}

/** The most popular products of the cheapest quarter, or with a `direction` of -1 of the dearest. */
function route(products, direction) {
  const quarter = products.toSorted((a, b) => direction * (a.price - b.price)).slice(0, Math.ceil(products.length / 4));
  return products.filter((item) => quarter.includes(item)).slice(0, CLICKS);
}

function shopper(name, path, category, shop) {
  const element = h("section", { "aria-label": `${name} shopper` });

  // Without a stored session, so that nothing of this play is ever trained on.
  async function step(count) {
    const clicks = path.slice(0, count);
    const items = clicks.map((item) => item.item_id);
    const options = { k: SHOWN, exclude_seen: "all", placement: "pasbr-page-shoppers", ...(category && { category }) };
    const [reply, insights] = await Promise.all([
      call("recommendations", { body: { items, ...options } }),
      callShop("insights", { body: { items } }),
    ]);
    const prices = reply.items.map((item) => item.price).filter((price) => price != null);
    const mean = prices.length > 0 && money(prices.reduce((sum, price) => sum + price) / prices.length);
    return () =>
      fill(
        element,
        h("h3", {}, `The ${name.toLowerCase()} shopper clicks`),
        h(
          "ol",
          { class: "grid" },
          clicks.map((item) => product(item, shop)),
        ),
        insights.price_tolerance.slice(0, 1).map((each) => toleranceBar(each, clicks, shop)),
        h("h3", {}, "and is shown", mean && h("span", {}, "on average ", h("b", { class: "mean" }, mean))),
        h(
          "ol",
          { class: "rows" },
          reply.items.map((item) => product(item, shop)),
        ),
      );
  }

  return { element, step, length: path.length };
}

export async function playShoppers(shop, chosen) {
  const stage = h("div", { class: "stage" });
  const status = h("p", { class: "note", role: "status" });
  const dialog = openDialog("shoppers", "Same shelf, two budgets", status, stage);
  const { category, products } = await findCategory(shop, chosen);
  if (!products) return fill(stage, note("The popular products all cost the same, so there is nothing to compare."));

  const shoppers = [
    shopper("Thrifty", route(products, 1), category, shop),
    shopper("Lavish", route(products, -1), category, shop),
  ];
  fill(
    stage,
    shoppers.map((each) => each.element),
  );
  const { length } = shoppers[0];
  for (let count = 1; count <= length && dialog.open; count++) {
    if (count > 1) await new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
    for (const draw of await Promise.all(shoppers.map((each) => each.step(count)))) draw();
    const where = category ? [" in ", h("bdi", {}, category)] : "";
    fill(status, `Click ${count} of ${length}`, where, ". Both get the same model and the same options.");
  }
}

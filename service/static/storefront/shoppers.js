// Two shoppers in one category: one clicks its cheap products, and the other its dear ones.

import { call, callShop } from "../api.js";
import { fill, h, note, openDialog } from "../dom.js";
import { categoryLabel, levelsOf, money } from "../format.js";
import { product } from "./product.js";
import { toleranceBar } from "./tolerance.js";

const CLICKS = 3;
const SHOWN = 4;
// With fewer, the two lists would have to overlap, whatever the model made of the prices.
const MIN_SHELF_SIZE = 2 * (CLICKS + SHOWN);
const SHELF_SIZE = 200;
const PAUSE_MS = 900;

/** The category's popular products that cost something, the most popular first, without further variants. */
async function pricedProducts(category) {
  const { items } = await callShop("items", { query: { limit: SHELF_SIZE, ...(category && { category }) } });
  const priced = items.filter((item) => item.price > 0);
  return priced.filter((item) => !item.group || item === priced.find((each) => each.group === item.group));
}

/** The first with enough products at different prices: the chosen category, one above it, or a large one. */
async function findShelf(shop, chosen) {
  const levels = levelsOf(chosen);
  const above = levels.map((_, depth) => levels.slice(0, depth).join(" > ")).reverse();
  for (const category of [...new Set([chosen, ...above, ...shop.categories.slice(0, 10)].filter(Boolean)), ""]) {
    const products = await pricedProducts(category);
    if (products.length >= MIN_SHELF_SIZE && new Set(products.map((item) => item.price)).size > 1) {
      return { category, products };
    }
  }
  return {};
}

/** The most popular products of the cheapest quarter, or with a `direction` of -1 of the dearest. */
function route(products, direction) {
  const quarter = products.toSorted((a, b) => direction * (a.price - b.price)).slice(0, Math.ceil(products.length / 4));
  return products.filter((item) => quarter.includes(item)).slice(0, CLICKS);
}

function shopper(name, path, options, shop) {
  const element = h("section", { "aria-label": `${name} shopper` });

  // Without a stored session, so that nothing of this play is ever trained on.
  async function step(count) {
    const clicks = path.slice(0, count);
    const items = clicks.map((item) => item.item_id);
    const [reply, insights] = await Promise.all([
      call("recommendations", { body: { items, ...options } }),
      callShop("insights", { body: { items } }),
    ]);
    const prices = reply.items.map((item) => item.price).filter((price) => price != null);
    const mean = prices.reduce((sum, price) => sum + price, 0) / prices.length;
    const draw = () =>
      fill(
        element,
        h("h3", {}, `The ${name.toLowerCase()} shopper clicks`),
        h(
          "ol",
          { class: "grid" },
          clicks.map((item) => product(item, shop)),
        ),
        insights.price_tolerance.slice(0, 1).map((each) => toleranceBar(each, clicks, shop)),
        h("h3", {}, "and is shown", mean > 0 && h("span", {}, "on average ", h("b", { class: "mean" }, money(mean)))),
        h(
          "ol",
          { class: "rows" },
          reply.items.map((item) => product(item, shop)),
        ),
      );
    return { draw, mean };
  }

  return { element, step };
}

export async function playShoppers(shop, chosen) {
  const stage = h("div", { class: "stage" });
  const status = h("p", { class: "note", role: "status" });
  const dialog = openDialog("shoppers", "Same shelf, two budgets", status, stage);
  const { category, products } = await findShelf(shop, chosen);
  if (!products) return fill(stage, note("Too few products differ in price, so there is nothing to compare."));

  const paths = { Thrifty: route(products, 1), Lavish: route(products, -1) };
  // Neither is shown what either clicks. Otherwise each would lose its own end of the shelf, and keep the other's.
  const exclude = Object.values(paths).flatMap((path) => path.map((item) => item.item_id));
  const options = { k: SHOWN, exclude, placement: "pasbr-page-shoppers", ...(category && { category }) };
  const shoppers = Object.entries(paths).map(([name, path]) => shopper(name, path, options, shop));
  fill(
    stage,
    shoppers.map((each) => each.element),
  );
  const named = (name) => h("bdi", {}, categoryLabel(name));
  for (let count = 1; count <= CLICKS && dialog.open; count++) {
    if (count > 1) await new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
    const [thrifty, lavish] = await Promise.all(shoppers.map((each) => each.step(count)));
    for (const { draw } of [thrifty, lavish]) draw();
    fill(
      status,
      chosen !== "" && chosen !== category && [named(chosen), " has too few prices to tell two budgets apart. "],
      `Click ${count} of ${CLICKS}`,
      category !== "" && [" in ", named(category)],
      ". Both get the same model and the same options.",
      count === CLICKS &&
        thrifty.mean >= lavish.mean &&
        " Here the thrifty shopper's list is no cheaper: the model's other signals outweigh price.",
    );
  }
}

// A session's price tolerance in one category, drawn on the prices of that category.

import { h, svg } from "../dom.js";
import { money } from "../format.js";

// Beyond this ratio of the highest price to the lowest, the cheap items would crowd at one end.
const LOGARITHMIC_FROM = 5;

export function toleranceBar(tolerance, clicks, shop) {
  const { category, price, min_price: from, max_price: to, prices } = tolerance;
  const own = clicks.filter((item) => item.category === category && item.price != null).map((item) => item.price);
  const all = [from, to, ...prices, ...own];
  const [lowest, highest] = [Math.min(...all), Math.max(...all)];
  const scale = lowest > 0 && highest > LOGARITHMIC_FROM * lowest ? Math.log : Number;
  const share = (amount) =>
    highest > lowest ? (scale(amount) - scale(lowest)) / (scale(highest) - scale(lowest)) : 0.5;
  const x = (amount) => `${2 + 96 * share(amount)}%`;
  const mark = (name, amount, y1, y2) => svg("line", { class: name, x1: x(amount), x2: x(amount), y1, y2 });
  const name = category ?? (shop.categories.length ? "Other products" : "All products");
  const label = `Tolerates ${money(from)} to ${money(to)}, of prices from ${money(lowest)} to ${money(highest)}`;

  return h(
    "figure",
    { class: "tolerance" },
    h("figcaption", {}, h("bdi", {}, name), h("span", {}, "around ", h("b", {}, money(price)))),
    svg(
      "svg",
      { role: "img", "aria-label": label },
      svg("title", {}, label),
      svg("rect", { class: "track", y: 4, width: "100%", height: 18, rx: 5 }),
      svg("rect", { class: "band", x: x(from), y: 4, width: `${96 * (share(to) - share(from))}%`, height: 18, rx: 3 }),
      prices.map((amount) => mark("item", amount, 9, 17)),
      mark("best", price, 1, 25),
      own.map((amount) => svg("circle", { cx: x(amount), cy: 13, r: 4 })),
    ),
    h("div", { class: "ends", "aria-hidden": "true" }, h("span", {}, money(lowest)), h("span", {}, money(highest))),
  );
}

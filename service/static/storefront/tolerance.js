// A session's price tolerance in one category, drawn on the prices of that category.

import { h, svg } from "../dom.js";
import { categoryLabel, money } from "../format.js";

// Beyond this ratio of the highest price to the lowest, the cheap items would crowd at one end.
const LOGARITHMIC_FROM = 5;
// A price this many times below the lower quartile, or above the upper, is a placeholder or a freak.
const OUTLIER_RATIO = 20;
const MARGIN = 4;
const MIN_BAND = 2;

/** From a price to its place on the bar, in percent. Outliers and free items stand in the margins. */
function axis(prices) {
  const paid = prices.filter((amount) => amount > 0).sort((a, b) => a - b);
  const quartile = (which) => paid[Math.round((which * (paid.length - 1)) / 4)];
  const usual = paid.filter((amount) => amount * OUTLIER_RATIO >= quartile(1) && amount <= quartile(3) * OUTLIER_RATIO);
  const [lowest, highest] = [usual[0], usual.at(-1)];
  const scale = highest > LOGARITHMIC_FROM * lowest ? Math.log : Number;
  return (amount) => {
    if (amount < lowest) return MARGIN / 2;
    if (amount > highest) return 100 - MARGIN / 2;
    const share = highest > lowest ? (scale(amount) - scale(lowest)) / (scale(highest) - scale(lowest)) : 0.5;
    return MARGIN + (100 - 2 * MARGIN) * share;
  };
}

export function toleranceBar(tolerance, clicks, shop) {
  const { category, price, min_price: from, max_price: to, prices } = tolerance;
  const own = clicks.filter((item) => item.category === category && item.price != null).map((item) => item.price);
  const all = [from, to, ...prices, ...own];
  const [lowest, highest] = [Math.min(...all), Math.max(...all)];
  // The band may reach towards an outlier, so it sets the axis only where the products cannot.
  const place = axis(new Set(prices).size > 3 ? [...prices, ...own] : all);
  const x = (amount) => `${place(amount)}%`;
  const width = Math.max(place(to) - place(from), MIN_BAND);
  const band = { x: `${(place(from) + place(to) - width) / 2}%`, width: `${width}%` };
  const mark = (name, amount, y1, y2) => svg("line", { class: name, x1: x(amount), x2: x(amount), y1, y2 });
  const name = category ? categoryLabel(category) : shop.categories.length ? "Other products" : "All products";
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
      svg("rect", { class: "band", ...band, y: 4, height: 18, rx: 3 }),
      prices.map((amount) => mark("item", amount, 9, 17)),
      mark("best", price, 1, 25),
      own.map((amount) => svg("circle", { cx: x(amount), cy: 13, r: 4 })),
    ),
    h("div", { class: "ends", "aria-hidden": "true" }, h("span", {}, money(lowest)), h("span", {}, money(highest))),
  );
}

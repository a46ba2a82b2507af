// The recommendations, each with its reasons.

import { fill, h, panel } from "../dom.js";
import { nameOf, percent } from "../format.js";
import { product } from "./product.js";

function source({ strategy, degraded }, clicks) {
  if (degraded) return "Popular products, since the session store is down.";
  if (!clicks.length) return "Popular products, until the first click.";
  const ranker = { pasbr: "the model", context: "mined contexts", popular: "popularity" }[strategy];
  return ["Ranked by ", ranker, " after ", h("bdi", {}, nameOf(clicks.at(-1))), "."];
}

function reasons(item, clicks) {
  const names = item.because.map((reason) =>
    nameOf(clicks.find((click) => click.item_id === reason.item_id) ?? reason),
  );
  const title = item.because.map(({ weight }, place) => `${percent(weight)} ${names[place]}`).join("\n");
  const others = names.length > 1 && h("span", {}, ` +${names.length - 1}`);
  return (
    names.length > 0 &&
    h("span", { class: "because", title }, h("span", {}, "Because of ", h("bdi", {}, names[0])), others)
  );
}

function priceFit(item, { price_tolerance: tolerances }) {
  const tolerance = tolerances.find((each) => each.category === item.category);
  if (!tolerance || item.price == null) return null;
  const isClose = item.price >= tolerance.min_price && item.price <= tolerance.max_price;
  const label = isClose ? "in budget" : item.price > tolerance.price ? "above budget" : "below budget";
  const title = `Price fit: ${item.price_fit} of a score of ${item.score}`;
  return h("span", { class: `badge ${isClose ? "good" : ""}`, title }, label);
}

export function recommendations(shop, controls, onClick) {
  const status = h("p", { class: "note", role: "status" });
  const list = h("ol", { class: "rows" });
  const focus = () => list.querySelector("button")?.focus({ preventScroll: true });

  function show({ recommendations: reply, clicks, insights }) {
    const hadFocus = list.contains(document.activeElement);
    fill(status, reply.items.length ? source(reply, clicks) : "No product passes these filters.");
    fill(
      list,
      reply.items.map((item) =>
        product(
          item,
          shop,
          () => onClick(item, reply.recommendation_id),
          priceFit(item, insights),
          reasons(item, clicks),
        ),
      ),
    ).scrollTo(0, 0);
    // The row that had the keyboard is gone, so the best of the new ones takes it.
    if (hadFocus) focus();
  }

  return { element: panel("recommendations", "Recommended next", status, controls, list), show, focus };
}

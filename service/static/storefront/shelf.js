// A widget as a shop would place it: a row of products, under the call that fills it.

import { ApiError, newestOnly } from "../api.js";
import { fill, h, note } from "../dom.js";
import { product } from "./product.js";
import { staleNotice } from "./stale.js";

const COUNT = 4;

/** `widget.ask` takes the options, and gives the reply. Without words for `empty`, an empty shelf is hidden. */
export function shelf({ name, title, call, ask, empty }, shop, onClick) {
  const [grid, nothing] = [h("ol", { class: "grid" }), note()];
  const stale = staleNotice("This list waits for a reply.", [grid], () => load());
  const heading = h("header", {}, h("h2", {}, title), h("code", {}, call));
  const attributes = { class: `shelf ${name}`, "aria-label": title, hidden: !empty };
  const element = h("section", attributes, heading, stale.element, grid, nothing);

  const request = newestOnly(
    // A placement of its own, so that this page never moves a real widget's rates.
    () => stale.watch(ask({ k: COUNT, placement: `pasbr-page-${name}` })),
    ({ items, recommendation_id: id }) => {
      fill(
        grid,
        items.map((item) => product(item, shop, () => onClick(item, id))),
      );
      grid.hidden = !items.length;
      nothing.textContent = items.length ? "" : (empty ?? "");
      element.hidden = !items.length && !empty;
    },
  );
  const load = () =>
    request().catch((error) => {
      if (!(error instanceof ApiError)) throw error; // the notice says so
    });

  return { element, load, isStale: stale.isStale };
}

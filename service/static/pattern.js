// A mined pattern as a chain: → means later, and + in the same order.

import { h } from "./dom.js";

/** `isNext(element, place)` picks the item that the session has yet to reach. */
export const pattern = (titles, isNext = () => false) =>
  h(
    "span",
    { class: "pattern" },
    titles.map((element, step) =>
      element.map((title, place) => [
        (step > 0 || place > 0) && h("i", {}, place ? " + " : " → "),
        h("bdi", { class: isNext(step, place) && "next" }, title),
      ]),
    ),
  );

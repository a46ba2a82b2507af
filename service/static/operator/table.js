// A table that scrolls sideways on a narrow screen, also by keyboard.

import { fill, h } from "../dom.js";

/** Leaves the table itself in place, and with it the keyboard's focus and the scroll position. */
export function setRows(element, rows) {
  const row = ([first, ...rest]) =>
    h(
      "tr",
      {},
      h("th", { scope: "row" }, first),
      rest.map((cell) => h("td", {}, cell)),
    );
  fill(element.querySelector("tbody"), rows.map(row));
  return element;
}

export function table(label, headings, rows) {
  const head = h(
    "thead",
    {},
    h(
      "tr",
      {},
      headings.map((heading) => h("th", { scope: "col" }, heading)),
    ),
  );
  const frame = { class: "scroll", tabindex: 0, role: "region", "aria-label": label };
  return setRows(h("div", frame, h("table", {}, head, h("tbody"))), rows);
}

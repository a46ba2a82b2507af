// A table whose rows become cards on a narrow screen, where each cell shows its column's heading.

import { fill, h } from "../dom.js";

/** Leaves the table itself in place, and with it the keyboard's focus and the scroll position. */
export function setRows(element, rows) {
  const labels = [...element.querySelectorAll("thead th")].slice(1).map((heading) => heading.textContent);
  const row = ([first, ...rest]) =>
    h(
      "tr",
      {},
      h("th", { scope: "row" }, first),
      rest.map((cell, index) => h("td", { "data-label": labels[index] }, cell)),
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

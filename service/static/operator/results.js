// Click-through and conversion, for each experiment, placement and version.

import { call, newestOnly } from "../api.js";
import { button, fill, h, note, panel } from "../dom.js";
import { count, moment } from "../format.js";
import { table } from "./table.js";

const PERIODS = [
  ["", "All days"],
  [30, "Last 30 days"],
  [7, "Last 7 days"],
  [1, "Today (UTC)"],
];

/** The figure, and its interval on a scale that its column shares, so that an overlap shows. */
function rate(rows, row, name) {
  const { percent, interval } = row[name];
  const top = Math.max(0.01, ...rows.map((each) => each[name].interval?.[1] ?? each[name].percent));
  const [from, to] = interval ?? [percent, percent];
  return [
    h("b", {}, `${percent.toFixed(2)}%`),
    h("small", {}, interval ? ` ${from.toFixed(2)}–${to.toFixed(2)}` : " too few sessions"),
    h("span", { class: "interval", "--from": from / top, "--to": to / top, "--at": percent / top }),
  ];
}

function group(experiment, rows) {
  const title = experiment ? `Experiment of ${moment(experiment)}` : "Outside experiments";
  const cells = rows.map((row) => [
    h("code", {}, row.version),
    row.placement ?? "–",
    count(row.replies),
    ...["click_through", "conversion"].map((name) => rate(rows, row, name)),
  ]);
  return [h("h3", {}, title), table(title, ["Version", "Placement", "Replies", "Click-through", "Conversion"], cells)];
}

export function results() {
  const body = h("div", {}, note("Counting…"));
  const load = newestOnly(
    () => call("models/results", { query: period.value ? { days: period.value } : {} }),
    (rows) => {
      const newestFirst = [...new Set(rows.map((row) => row.experiment))].toReversed();
      const groups = newestFirst.map((each) =>
        group(
          each,
          rows.filter((row) => row.experiment === each),
        ),
      );
      fill(body, rows.length ? groups : note("No recommendation was served in this period."));
    },
  );
  const period = h(
    "select",
    { "aria-label": "Period", onchange: load },
    PERIODS.map(([value, text]) => h("option", { value }, text)),
  );
  load();
  return panel(
    "results",
    "Experiments and online results",
    note(
      "Shares of replies, with 95% intervals. ",
      h("code", {}, "pasbr models experiment V --share 0.1"),
      " starts an experiment.",
    ),
    h("div", { class: "tools" }, period, button("Refresh", load)),
    body,
  );
}

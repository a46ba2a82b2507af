// Click-through, conversion and revenue, for each experiment, placement and version.

import { call, newestOnly } from "../api.js";
import { button, fill, h, note, panel } from "../dom.js";
import { count, moment, money } from "../format.js";
import { table } from "./table.js";

const HEADINGS = ["Version", "Placement", "Replies", "Click-through", "Conversion", "Revenue"];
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

function group(rows) {
  const [{ experiment, live_version: live }] = rows;
  const title = experiment
    ? `Experiment of ${moment(experiment)}${live ? `, while ${live} was live` : ""}`
    : "Outside experiments";
  const cells = rows.map((row) => [
    h("code", {}, row.version),
    row.placement ?? "–",
    count(row.replies),
    ...["click_through", "conversion"].map((name) => rate(rows, row, name)),
    money(row.revenue),
  ]);
  return [h("h3", {}, title), table(title, HEADINGS, cells)];
}

export function results() {
  const body = h("div", {}, note("Counting…"));
  const load = newestOnly(
    () => call("models/results", { query: period.value ? { days: period.value } : {} }),
    (rows) => {
      const periods = Map.groupBy(rows, (row) => `${row.experiment} ${row.live_version}`);
      const newestFirst = [...periods.values()].toReversed().map(group);
      fill(body, rows.length ? newestFirst : note("No recommendation was served in this period."));
    },
  );
  const period = h(
    "select",
    { "aria-label": "Period", onchange: load },
    PERIODS.map(([value, text]) => h("option", { value }, text)),
  );
  const about = note(
    "Shares of replies, with 95% intervals. Revenue is of what was clicked there and then bought, in any variant.",
  );
  const tools = h("div", { class: "tools" }, period, button("Refresh", load));
  return { element: panel("results", "Results by placement", about, tools, body), load };
}

// The service's state, its traffic and its latency.

import { fill, h, note, panel, svg } from "../dom.js";
import { count } from "../format.js";
import { setRows, table } from "./table.js";

const HISTORY = 60;
const ROUTES = {
  click: "Clicks",
  recommendations: "Recommendations",
  recommendations_for_items: "Without a session",
  rank: "Ranking",
  similar: "Similar items",
  bought_together: "Bought together",
  delete_session: "Sessions started afresh",
  events: "Batches of events",
  edit_items: "Catalogue edits",
  other: "Unknown paths (404)",
};

const figure = (label, value, ...more) => h("div", {}, h("dt", {}, label), h("dd", {}, h("b", {}, value), more));
const atMost = (milliseconds) => (milliseconds === null ? "> 1 s" : `≤ ${count(milliseconds)} ms`);

function sparkline(rates) {
  const top = Math.max(1, ...rates);
  const points = rates.map((rate, place) => [HISTORY - rates.length + place, 19 - (18 * rate) / top]).join(" ");
  const frame = {
    class: "sparkline",
    viewBox: `0 0 ${HISTORY - 1} 20`,
    preserveAspectRatio: "none",
    "aria-hidden": "true",
  };
  return svg("svg", frame, svg("polyline", { points }));
}

export function traffic() {
  const [state, figures] = [note(), h("dl", { class: "figures" })];
  const latencies = table(
    "Latency",
    ["Route", "Requests", "Refused (4xx)", "Failed (5xx)", "Mean", "Median", "99th percentile"],
    [],
  );
  const element = panel("traffic", "Traffic and latency", state, figures, latencies);
  let before = null;
  let rates = [];

  function show({ ready, totals }) {
    const routes = totals.routes.filter(({ route }) => route in ROUTES);
    const now = { time: performance.now(), requests: routes.reduce((sum, each) => sum + each.requests, 0) };
    if (before) {
      // The totals start from zero when the service does.
      const rate = (1000 * Math.max(0, now.requests - before.requests)) / (now.time - before.time);
      rates = [...rates, rate].slice(-HISTORY);
    }
    before = now;
    fill(
      state,
      `Model ${ready.model_version} on ${ready.engine} (${ready.device}), with sessions in ${ready.store}`,
      ready.store_available ? ". " : h("b", { class: "bad" }, ", which is down. "),
      "Totals are of all workers, since the service started.",
    );
    fill(
      figures,
      figure("Requests a second", rates.at(-1)?.toFixed(1) ?? "–", sparkline(rates)),
      figure("Requests", count(now.requests)),
      figure("Replies of popular items", count(totals.fallbacks)),
      figure("Clicks on unknown items", count(totals.unknown_item_clicks)),
      figure("Store errors", count(totals.store_errors)),
    );
    latencies.hidden = !routes.length;
    setRows(
      latencies,
      routes.map((each) => [
        ROUTES[each.route],
        count(each.requests),
        ...[each.refused, each.failed].map((errors) => h("span", { class: errors > 0 && "bad" }, count(errors))),
        `${each.mean_ms.toFixed(2)} ms`,
        ...[each.p50_ms, each.p99_ms].map(atMost),
      ]),
    );
  }

  const showFailure = (error) => fill(state, h("b", { class: "bad" }, error.message));
  return { element, show, showFailure };
}

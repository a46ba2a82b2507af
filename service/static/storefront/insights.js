// What the model makes of the session: its price tolerance, its intent, its graphs and its contexts.

import { fill, h, note, panel } from "../dom.js";
import { categoryLabel, nameOf, percent } from "../format.js";
import { pattern } from "../pattern.js";
import { drawGraph } from "./graph-drawing.js";
import { sessionGraphs } from "./graphs.js";
import { hueOf } from "./tile.js";
import { toleranceBar } from "./tolerance.js";

const MAX_CONTEXTS = 4;
const MAX_INTENTS = 3;

const part = (title, ...children) => h("section", { "aria-label": title }, h("h3", {}, title), children);
const letterOf = (node) => (node < 26 ? String.fromCharCode(65 + node) : String(node + 1));

function tolerances({ price_tolerance: found }, clicks, shop) {
  if (!found.length) return note("After a click, this shows what the shopper would spend in that category.");
  const latest = (each) => clicks.findLastIndex((item) => item.category === each.category);
  return [
    found.toSorted((a, b) => latest(b) - latest(a)).map((each) => toleranceBar(each, clicks, shop)),
    note("Ticks: products. Dots: clicks. Band: the budget."),
  ];
}

function intent({ intent: found }) {
  const shares = found
    .slice(0, MAX_INTENTS)
    .map(({ category, share }) =>
      h(
        "li",
        { "--share": share },
        h("bdi", {}, category ? categoryLabel(category) : "Other products"),
        h("b", {}, percent(share)),
      ),
    );
  return shares.length > 0 && part("Likely next category", h("ul", { class: "shares" }, shares));
}

function graphs({ trail }, clicks, shop) {
  if (!clicks.length) return note("The clicks become two graphs, which keep their order and their repeats.");
  if (!trail.length) return note("These products are newer than the model, which cannot read them yet.");
  const { nodes: ids, multigraph, shortcuts } = sessionGraphs(trail);
  const nodes = ids.map((id, node) => {
    const item = clicks.findLast((click) => click.item_id === id);
    return { letter: letterOf(node), name: nameOf(item), hue: hueOf(item, shop) };
  });
  const figure = (name, hint, edges, numbered) =>
    h(
      "figure",
      { "aria-label": name },
      drawGraph(nodes, edges, { numbered }),
      h("figcaption", {}, h("b", {}, name), hint),
    );
  return [
    h(
      "div",
      { class: "graphs" },
      figure("Multigraph", "every step, in order", multigraph, true),
      figure("Shortcut graph", "earlier to later", shortcuts, false),
    ),
    h(
      "ul",
      { class: "legend" },
      nodes.map(({ letter, name, hue }) =>
        h("li", { "--hue": hue, title: name }, h("b", {}, letter), h("bdi", {}, name)),
      ),
    ),
  ];
}

function contexts({ contexts: found }, clicks) {
  if (!found.length) {
    return note(
      clicks.length
        ? "No mined pattern begins like this session."
        : "Paths that shoppers often take show here, once this session begins one.",
    );
  }
  const chains = found.slice(0, MAX_CONTEXTS).map(({ titles, elements, next_item_id: next }) =>
    h(
      "li",
      {},
      pattern(titles, (step, place) => step === elements.length - 1 && elements[step][place] === next),
    ),
  );
  return h("ul", { class: "patterns" }, chains);
}

export function insights(shop) {
  const body = h("div", { class: "parts" });
  return {
    element: panel("insights", "What the model sees", body),
    show: ({ insights: found, clicks }) =>
      fill(
        body,
        shop.has_prices && part("Price tolerance", tolerances(found, clicks, shop)),
        part("Session graphs", graphs(found, clicks, shop)),
        part("Matched contexts", contexts(found, clicks)),
        shop.categories.length > 0 && intent(found),
      ),
  };
}

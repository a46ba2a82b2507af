// The live model's heaviest patterns, by community.

import { call } from "../api.js";
import { fill, h, note, panel } from "../dom.js";
import { count, counted } from "../format.js";
import { pattern } from "../pattern.js";

const community = ({ id, patterns }) =>
  h(
    "section",
    {},
    h("h3", {}, id === null ? "Outside any community" : `Community ${id}`),
    h(
      "ul",
      { class: "patterns" },
      patterns.map((each) => h("li", {}, pattern(each.titles), h("b", {}, count(each.sequences)))),
    ),
  );

export function contexts() {
  const [about, body] = [note(), h("div", { class: "communities" })];

  async function load() {
    const { patterns, sequences, communities } = await call("contexts");
    about.textContent = communities.length
      ? `${counted(patterns, "pattern")} recur in ${counted(sequences, "sequence")}. These are each community's heaviest, ` +
        "with the sequences that hold them. → means later, and + in the same order."
      : "This model has no pattern of two different items.";
    fill(body, communities.map(community));
  }

  load();
  return { element: panel("contexts", "Mined contexts", about, body), load };
}

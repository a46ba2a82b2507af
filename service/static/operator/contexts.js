// The live model's heaviest patterns, by community.

import { call } from "../api.js";
import { fill, h, note, panel } from "../dom.js";
import { counted } from "../format.js";
import { pattern } from "../pattern.js";

const community = ({ name, patterns }) =>
  h(
    "section",
    {},
    h("h3", {}, name),
    h(
      "ul",
      { class: "patterns" },
      patterns.map((each) => h("li", {}, pattern(each.titles), h("b", {}, counted(each.sequences, "shopper")))),
    ),
  );

export function contexts() {
  const [about, body] = [note(), h("div", { class: "communities" })];

  async function load() {
    const { patterns, sequences, communities } = await call("contexts");
    about.textContent = communities.length
      ? `${counted(patterns, "pattern")} recur in the paths of ${counted(sequences, "shopper")}. These are the strongest ` +
        "of each group, with how many followed them. → means later, and + in the same order."
      : "This model has no pattern of two different items.";
    fill(body, communities.map(community));
  }

  return { element: panel("contexts", "Mined contexts", about, body), load };
}

// The operator's view: traffic, model versions, online results and mined contexts.

import { h } from "../dom.js";
import { contexts } from "./contexts.js";
import { models } from "./models.js";
import { results } from "./results.js";
import { traffic } from "./traffic.js";

export function operatorView(onSwap) {
  const mined = contexts();
  const versions = models(() => Promise.all([onSwap(), mined.load()]));
  return h("div", { class: "operator" }, h("h1", {}, "Operator"), traffic(), versions, results(), mined.element);
}

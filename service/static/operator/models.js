// The model versions, with what the gate said of each, and the buttons that change which one is live.

import { call } from "../api.js";
import { button, fill, h, note, openDialog, panel } from "../dom.js";
import { moment, percent } from "../format.js";
import { showReport } from "./report.js";
import { setRows, table } from "./table.js";

const ROLES = { live: "live", pinned: "pinned", predecessor: "previous", rolled_back: "rolled back", demo: "demo" };

const badge = (text, kind = "") => h("span", { class: `badge ${kind}` }, text);

const identity = (model) => [
  h("code", {}, model.version),
  Object.keys(ROLES).map((role) => model[role] && badge(ROLES[role], role === "live" ? "good" : "")),
  model.experiment_share !== null && badge(`experiment, ${percent(model.experiment_share)}`),
  model.readable
    ? note(moment(model.created), model.parent && `, retrained from ${model.parent}`)
    : badge("damaged", "bad"),
];

const verdict = ({ gate }) =>
  gate ? [badge(gate.passed ? "passed" : "failed", gate.passed ? "good" : "bad"), note(gate.reasons.join(" "))] : "–";

export function models(onSwap) {
  const status = h("p", { class: "note", role: "status", tabindex: -1 });
  const versions = table("Versions", ["Version", "HR@20", "MRR@20", "Gate", "Actions"], []);

  function confirmed(label, path, ...consequences) {
    async function proceed(event) {
      event.target.disabled = true;
      const { version } = await call(path, { method: "POST" });
      await Promise.all([load(), onSwap()]);
      dialog.close();
      fill(status, `Model ${version} is live.`).focus();
    }
    const dialog = openDialog("confirm", `${label}?`, consequences, button(label, proceed, { class: "primary" }));
  }

  const promote = (model) =>
    confirmed(
      "Promote",
      `models/${encodeURIComponent(model.version)}/promote`,
      h("p", {}, `Shoppers get model ${model.version} within seconds.`),
      model.gate?.passed === false && h("p", { class: "bad" }, `It failed the gate. ${model.gate.reasons.join(" ")}`),
      model.demo && h("p", { class: "bad" }, "It is a demo model, which knows only the synthetic shop."),
    );
  const rollBack = (previous) =>
    confirmed(
      "Roll back",
      "models/rollback",
      h("p", {}, `Shoppers get model ${previous.version} again within seconds.`),
    );

  async function load() {
    const listing = (await call("models")).toReversed();
    const previous = listing.find((model) => model.predecessor);
    const actions = (model) => [
      model.readable && button("Report", () => showReport(model.version)),
      model.readable && !model.live && button("Promote", () => promote(model)),
      model.live && previous && button("Roll back", () => rollBack(previous)),
    ];
    const figures = (model) => ["hr@20", "mrr@20"].map((name) => model.validation?.[name]?.toFixed(1) ?? "–");
    setRows(
      versions,
      listing.map((model) => [identity(model), ...figures(model), verdict(model), actions(model)]),
    );
  }

  load();
  const about = note("Newest first. HR@20 and MRR@20 are in percent, on each version's own validation sessions.");
  return panel("models", "Model versions", about, status, versions);
}

// The model versions, with what the gate said of each, and the buttons that change which one is live.

import { call } from "../api.js";
import { button, fill, h, note, panel } from "../dom.js";
import { moment, percent } from "../format.js";
import { confirmed } from "./confirm.js";
import { showReport } from "./report.js";
import { setRows, table } from "./table.js";

const ROLES = {
  live: "live",
  next: "waiting to go live",
  pinned: "pinned",
  predecessor: "previous",
  rolled_back: "rolled back",
  demo: "demo",
};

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

/** The home may name a version that the workers do not serve yet. */
const waiting = (live, ready) =>
  `Shoppers still get model ${ready.model_version}. Model ${live} takes over once ` +
  (ready.store_available ? "it has loaded; the service's log says if it cannot." : "the store is back.");

/** `onChange` reads the service's state again. */
export function models(onChange) {
  const status = h("p", { class: "note", role: "status", tabindex: -1 });
  const versions = table("Versions", ["Version", "HR@20", "MRR@20", "Gate", "Actions"], []);
  let [chosen, shown] = [null, null];

  async function change(path, body) {
    try {
      chosen = (await call(path, { method: "POST", body })).version;
    } finally {
      await onChange();
    }
    return status;
  }

  const promote = (model) =>
    confirmed(
      "Promote",
      [
        h("p", {}, `Shoppers get model ${model.version} within seconds.`),
        model.gate?.passed === false && h("p", { class: "bad" }, `It failed the gate. ${model.gate.reasons.join(" ")}`),
        model.demo && h("p", { class: "bad" }, "It is a demo model, which knows only the synthetic shop."),
      ],
      () => change(`models/${encodeURIComponent(model.version)}/promote`),
    );
  // The service refuses it unless both versions still have the roles that the dialog gives them.
  const rollBack = (from, to) =>
    confirmed("Roll back", h("p", {}, `Shoppers get model ${to} again within seconds, in place of ${from}.`), () =>
      change("models/rollback", { from, to }),
    );

  function show({ listing, ready }) {
    const live = listing.find((model) => model.live)?.version;
    const isWaiting = live !== undefined && live !== ready.model_version;
    const said = isWaiting ? waiting(live, ready) : live === chosen ? `Model ${live} is live.` : "";
    if (status.textContent !== said) fill(status, said).classList.toggle("bad", isWaiting);

    // Only on a change, since new rows take the keyboard's focus from a button.
    const state = JSON.stringify([listing, ready.model_version]);
    if (state === shown) return;
    shown = state;
    const previous = listing.find((model) => model.predecessor);
    const actions = (model) => [
      model.readable && button("Report", () => showReport(model.version)),
      model.readable && !model.live && button("Promote", () => promote(model)),
      model.live && previous && button("Roll back", () => rollBack(model.version, previous.version)),
    ];
    const figures = (model) => ["hr@20", "mrr@20"].map((name) => model.validation?.[name]?.toFixed(1) ?? "–");
    const served = (model) => ({ ...model, live: model.version === ready.model_version, next: model.live && isWaiting });
    setRows(
      versions,
      listing.toReversed().map((model) => [identity(served(model)), ...figures(model), verdict(model), actions(model)]),
    );
  }

  const about = note("Newest first. HR@20 and MRR@20 are in percent, on each version's own validation sessions.");
  return { element: panel("models", "Model versions", about, status, versions), show };
}

// The operator's view. It reads the service's state every few seconds, and hands it to its panels.

import { ApiError, call, newestOnly } from "../api.js";
import { fill, h } from "../dom.js";
import { contexts } from "./contexts.js";
import { describe, experiment } from "./experiment.js";
import { models } from "./models.js";
import { results } from "./results.js";
import { rules } from "./rules.js";
import { traffic } from "./traffic.js";

const POLL_MS = 2000;

/** `readLiveModel` gives what `/health/ready` says. */
export function operatorView(readLiveModel) {
  const notice = h("p", { class: "notice", role: "status" });
  const [requests, versions, trial] = [traffic(), models(() => refresh()), experiment(() => refresh())];
  const [steering, rates, mined] = [rules(), results(), contexts()];
  // What the panels that are dear to load were last loaded for.
  let loaded = {};

  const refresh = newestOnly(
    () => Promise.all([readLiveModel(), call("traffic"), call("models")]),
    ([ready, totals, listing]) => {
      const state = { ready, totals, listing, running: totals.experiment };
      for (const each of [requests, versions, trial]) each.show(state);
      const said = state.running ? `An experiment is running: ${describe(state.running)}.` : "";
      if (notice.textContent !== said) fill(notice, said);
      const now = { version: ready.model_version, experiment: state.running?.started ?? null };
      if (now.version !== loaded.version) for (const each of [steering, mined]) each.load();
      if (now.experiment !== loaded.experiment) for (const each of [trial, rates]) each.load();
      loaded = now;
    },
  );

  async function poll() {
    try {
      await refresh();
    } catch (error) {
      if (!(error instanceof ApiError) || error.status === 401) throw error;
      requests.showFailure(error);
      loaded = {};
    }
    setTimeout(() => element.isConnected && poll(), POLL_MS);
  }

  const panels = [requests, versions, steering, trial, rates, mined].map((each) => each.element);
  const element = h("div", { class: "operator" }, h("h1", {}, "Operator"), notice, panels);
  poll();
  return element;
}

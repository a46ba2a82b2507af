// This tab's session in the shop: its clicks, and the requests about it.

import { call, callShop } from "../api.js";

// Its own row in the online results, so that this page never moves a real widget's rates.
const PLACEMENT = "pasbr-page";

const randomId = () =>
  Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => byte.toString(16).padStart(2, "0")).join("");

export class Visit {
  #id = randomId();
  #clicks = [];
  #unsent = []; // clicks without a receipt. Their event ids make it safe to send them again
  #hasEnded = false;
  #queue = Promise.resolve();

  /** One at a time, so that clicks are stored, and their replies drawn, in the order that they were made. */
  #inTurn(work) {
    const result = this.#queue.then(work);
    this.#queue = result.catch(() => {});
    return result;
  }

  /** Returns the recommendations that came with the last receipt, if there was anything to send. */
  async #sendClicks(query) {
    let receipt;
    while (this.#unsent.length) {
      const [{ item, ...fields }] = this.#unsent;
      // Asked each time, since a real model may have replaced the demo's while this tab was open.
      const { demo } = await call("health/ready");
      const body = { item_id: item.item_id, ...fields, train: demo };
      receipt = await call(`sessions/${this.#id}/click`, { query, body }).catch((error) => {
        if (error.status >= 400 && error.status < 500) this.#unsent.shift(); // it would only be refused again
        throw error;
      });
      this.#unsent.shift();
      // The service's count holds: it forgets a session that was left alone for long.
      this.#clicks = [...this.#clicks, item].slice(-receipt.length);
      this.#hasEnded = false;
    }
    return receipt?.recommendations;
  }

  /** Whether the service has forgotten the clicks that the page shows. */
  async #isForgotten() {
    return this.#clicks.length > 0 && (await callShop(`visits/${this.#id}`)).length === 0;
  }

  async #state(options) {
    const query = { ...options, explain: true, placement: PLACEMENT };
    let recommendations = await this.#sendClicks(query);
    if (!recommendations) {
      recommendations = await call(`sessions/${this.#id}/recommendations`, { query });
      if (!recommendations.degraded && (await this.#isForgotten())) [this.#clicks, this.#hasEnded] = [[], true];
    }
    const insights = await callShop("insights", { body: { items: this.#clicks.map((item) => item.item_id) } });
    return { clicks: this.#clicks, hasEnded: this.#hasEnded, recommendations, insights };
  }

  refresh = (options) => this.#inTurn(() => this.#state(options));

  isForgotten = () => this.#inTurn(() => this.#isForgotten());

  click = (item, options, recommendationId) =>
    this.#inTurn(() => {
      this.#unsent.push({ item, event_id: randomId(), recommendation_id: recommendationId });
      return this.#state(options);
    });

  restart = (options) =>
    this.#inTurn(() => {
      [this.#id, this.#clicks, this.#unsent, this.#hasEnded] = [randomId(), [], [], false];
      return this.#state(options);
    });
}

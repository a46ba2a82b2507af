// This tab's session in the shop: its clicks, and the requests about it.

import { call, callShop } from "../api.js";

// Its own row in the online results, so that this page never moves a real widget's rates.
const PLACEMENT = "pasbr-page";

const randomId = () =>
  Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => byte.toString(16).padStart(2, "0")).join("");

export class Visit {
  #id = randomId();
  #clicks = [];
  #queue = Promise.resolve();

  /** One at a time, so that clicks are stored, and their replies drawn, in the order that they were made. */
  #inTurn(work) {
    const result = this.#queue.then(work);
    this.#queue = result.catch(() => {});
    return result;
  }

  async #state(recommendations) {
    const insights = await callShop("insights", { body: { items: this.#clicks.map((item) => item.item_id) } });
    return { clicks: this.#clicks, recommendations, insights };
  }

  #query = (options) => ({ ...options, explain: true, placement: PLACEMENT });

  async #recommend(options) {
    return this.#state(await call(`sessions/${this.#id}/recommendations`, { query: this.#query(options) }));
  }

  refresh = (options) => this.#inTurn(() => this.#recommend(options));

  click = (item, options, recommendationId) =>
    this.#inTurn(async () => {
      // Asked each time, since a real model may have replaced the demo's while this tab was open.
      const { demo } = await call("health/ready");
      const receipt = await call(`sessions/${this.#id}/click`, {
        query: this.#query(options),
        body: { item_id: item.item_id, recommendation_id: recommendationId, train: demo },
      });
      // The service's count holds: it forgets a session that was left alone for long.
      this.#clicks = [...this.#clicks, item].slice(-receipt.length);
      return this.#state(receipt.recommendations);
    });

  restart = (options) =>
    this.#inTurn(() => {
      [this.#id, this.#clicks] = [randomId(), []];
      return this.#recommend(options);
    });
}

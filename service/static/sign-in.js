// Asking for the admin key.

import { unlock } from "./api.js";
import { h, note } from "./dom.js";

export function signIn(reason, onUnlocked) {
  const key = h("input", { type: "password", required: true, autocomplete: "current-password" });
  const problem = h("p", { class: "bad", role: "alert" });

  async function onsubmit(event) {
    event.preventDefault();
    try {
      await unlock(key.value);
    } catch (error) {
      problem.textContent = error.status === 401 ? "That is not this service's admin key." : error.message;
      return key.select();
    }
    onUnlocked();
  }

  return h(
    "form",
    { class: "panel sign-in", onsubmit },
    h("h1", {}, "Enter the admin key"),
    h("p", {}, reason),
    h("label", {}, "Admin key", key),
    problem,
    h("button", { class: "primary" }, "Unlock"),
    note(
      ["It is ", h("code", {}, "PASBR_ADMIN_KEY"), ", or else the file ", h("code", {}, "admin-key")],
      " in the service's home. This tab holds it in memory only.",
    ),
  );
}

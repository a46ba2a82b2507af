// Asking before a change that shoppers will notice.

import { button, openDialog } from "../dom.js";

/** `act` makes the change, and may return the element that then gets the focus. A failure closes the dialog. */
export function confirmed(label, consequences, act) {
  async function proceed(event) {
    event.target.disabled = true;
    const next = await act();
    dialog.close();
    next?.focus();
  }
  const dialog = openDialog("confirm", `${label}?`, consequences, button(label, proceed, { class: "primary" }));
}

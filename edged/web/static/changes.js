// Asking for a change, saying how it went, and offering to take it back.

import { Refusal, send } from "./api.js";
import { $, button, el } from "./dom.js";

const SHOWN_MS = 6000;
const FAILURE_SHOWN_MS = 12_000;
let timer;
let isBusy = false;

/** Dispatches "changed" after each attempt. */
export const changes = new EventTarget();

export function tell(text, { change = null, failed = false } = {}) {
  const undo = change && button("Undo", () => ask("undo", { change }));
  $("#toast").replaceChildren(el(failed ? "div.failure" : "div", {}, el("span", {}, text), undo));
  clearTimeout(timer);
  timer = setTimeout(() => $("#toast").replaceChildren(), failed ? FAILURE_SHOWN_MS : SHOWN_MS);
}

export const explain = (error) =>
  error instanceof Refusal ? error.message : "The daemon cannot be reached.";

export const announce = () => changes.dispatchEvent(new Event("changed"));

/** A second tap while one is under way is dropped: it would be meant for the same thing. */
export async function ask(verb, body = {}) {
  if (isBusy) return;
  isBusy = true;
  try {
    const { summary, change } = await send(verb, body);
    tell(summary, { change });
  } catch (error) {
    tell(explain(error), { failed: true });
  }
  isBusy = false;
  announce();
}

/** Both, so that a page left open over a restart cannot name another sample. */
export const naming = ({ step, id }) => ({ step, id });

// Modal questions. Each resolves with its answer, or with null if it is dismissed.

import { button, el, fill } from "./dom.js";

const MOST_OFFERED = 40;

/** `build` is given a function that closes the dialog with an answer, and returns its content. */
export function dialog(title, build) {
  return new Promise((resolve) => {
    const element = el("dialog", { "aria-label": title });
    const answer = (value) => {
      resolve(value);
      element.close();
    };
    const close = button("Close", () => answer(null), ".quiet");
    element.append(el("div.heading", {}, el("h2", {}, title), close), ...build(answer));
    element.onclose = () => {
      resolve(null);
      element.remove();
    };
    document.body.append(element);
    element.showModal();
  });
}

function textForm(answer, prompt, action, attributes) {
  const input = el("input", {
    "aria-label": prompt,
    placeholder: prompt,
    autocomplete: "off",
    autocapitalize: "none",
    required: "",
    ...attributes,
  });
  const onsubmit = (event) => {
    event.preventDefault();
    if (input.value.trim()) answer(input.value.trim());
  };
  return el("form", { onsubmit }, input, el("button.primary", {}, action));
}

export const askText = (title, prompt, action, attributes = {}) =>
  dialog(title, (answer) => [textForm(answer, prompt, action, { autofocus: "", ...attributes })]);

export const askToConfirm = (title, consequence, action) =>
  dialog(title, (answer) => [
    el("p", {}, consequence),
    button(action, () => answer(true), ".danger"),
  ]);

/** One of `labels` with a tap, or a typed one. The `none` button, if named, answers "". */
export function askLabel(title, labels, { none = null, typing = !labels.length } = {}) {
  return dialog(title, (answer) => {
    const offered = el("div.choices");
    const offer = (typed) => {
      const matches = labels.filter((label) => label.toLowerCase().includes(typed.toLowerCase()));
      fill(offered, matches.slice(0, MOST_OFFERED), (label) => button(label, () => answer(label)));
    };
    offer("");
    const form = textForm(answer, "Class name", "Save", {
      oninput: (event) => offer(event.target.value.trim()),
      ...(typing && { autofocus: "" }), // Otherwise a phone's keyboard would cover the choices.
    });
    return [form, offered, ...(none ? [button(none, () => answer(""), ".quiet")] : [])];
  });
}

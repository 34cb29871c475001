// Doubtful samples that wait for a label.

import { ask, naming } from "./changes.js";
import { askLabel } from "./dialogs.js";
import { $, button, el, fill, setText } from "./dom.js";
import { preview } from "./previews.js";

const FIRST = matchMedia("(min-width: 56rem)").matches ? 6 : 4;
const GUESSES = 2;
let showsAll = false;
let labels = [];

export function showQueue(live) {
  labels = live.labels;
  const cards = live.queue.map(({ step, id, fields, top }) => ({
    sample: { step, id, fields },
    likely: top.slice(0, GUESSES).map((each) => each.label),
  }));
  fill($("#queue ul"), showsAll ? cards : cards.slice(0, FIRST), card);
  setText($("#queue .count"), cards.length || "");
  $("#queue .more").hidden = cards.length <= FIRST;
}

function card({ sample, likely }) {
  const teach = (label) => label && ask("teach", { ...naming(sample), label });
  const other = async () => teach(await askLabel("What is this?", labels));
  const guesses = likely.map((label, rank) => button(label, () => teach(label), rank ? "" : ".likely"));
  const skip = () => ask("skip", naming(sample));
  return el(
    "li",
    {},
    preview(sample, "A doubtful frame"),
    el("div.choices", {}, guesses, button(likely.length ? "Other…" : "Name…", other, ".add")),
    el("button.skip", { onclick: skip, "aria-label": "Skip", title: "Skip" }, "✕"),
  );
}

$("#queue .more").onclick = ({ target }) => {
  showsAll = !showsAll;
  target.setAttribute("aria-pressed", showsAll);
};

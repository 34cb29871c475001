// Doubtful samples that wait for a label.

import { ask, naming } from "./changes.js";
import { askLabel } from "./dialogs.js";
import { $, button, el, fill, setText } from "./dom.js";
import { preview } from "./previews.js";

const FIRST = matchMedia("(min-width: 56rem)").matches ? 6 : 4;
let showsAll = false;
let labels = [];

export function showQueue(live) {
  labels = live.labels;
  const cards = live.queue.map(({ step, id, fields, top }) => ({
    sample: { step, id, fields },
    likely: top.map((each) => each.label),
  }));
  fill($("#queue ul"), showsAll ? cards : cards.slice(0, FIRST), card);
  setText($("#queue .count"), cards.length || "");
  $("#queue .more").hidden = cards.length <= FIRST;
}

function card({ sample, likely }) {
  const teach = (label) => label && ask("teach", { ...naming(sample), label });
  const other = async () => teach(await askLabel("What is this?", labels));
  // In the order of their names, so that they stay in place as the model changes its mind.
  const guesses = [...likely]
    .sort()
    .map((label) => button(label, () => teach(label), label === likely[0] ? ".likely" : ""));
  return el(
    "li",
    {},
    preview(sample, "A doubtful frame"),
    el("div.choices", {}, guesses),
    el(
      "div.choices",
      {},
      button(likely.length ? "Other…" : "Name…", other, ".quiet"),
      button("Skip", () => ask("skip", naming(sample)), ".quiet"),
    ),
  );
}

$("#queue .more").onclick = ({ target }) => {
  showsAll = !showsAll;
  target.setAttribute("aria-pressed", showsAll);
};

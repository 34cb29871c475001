// Labelled samples that look more like another class.

import { chosen, read } from "./api.js";
import { announce, ask, naming } from "./changes.js";
import { $, button, el, fill, setText } from "./dom.js";
import { preview } from "./previews.js";

const SHOWN = 3;
const MOST_CLEARED = 300;
const CLEARED = "edged-cleared"; // Labels that were called right in this browser.

const cleared = () => JSON.parse(localStorage.getItem(CLEARED) ?? "[]");
const keyOf = ({ step, id, label }) => JSON.stringify([chosen.model, step, id, label]);

export async function showSuspects() {
  const { samples } = await read("samples", { suspected: true, limit: MOST_CLEARED });
  const known = new Set(cleared());
  const open = samples.filter((sample) => !known.has(keyOf(sample)));
  const rows = open.slice(0, SHOWN).map(({ suspicion, ...lasting }) => lasting);
  fill($("#suspects ul"), rows, row);
  setText($("#suspects .count"), open.length);
  $("#suspects").hidden = !open.length;
}

function row(sample) {
  const { label, likelier } = sample;
  const move = () => ask("relabel_sample", { ...naming(sample), to: likelier });
  const keep = () => {
    localStorage.setItem(CLEARED, JSON.stringify([...cleared(), keyOf(sample)].slice(-MOST_CLEARED)));
    announce();
  };
  return el(
    "li",
    {},
    sample.picture && preview(sample, `A frame labelled ${label}`),
    el(
      "div",
      {},
      el(
        "p",
        {},
        `Labelled “${label}”, but looks like “${likelier}”`,
        !sample.picture && el("small", {}, sample.id),
      ),
      el(
        "div.choices",
        {},
        button(`Move to ${likelier}`, move, ".likely"),
        button("Keep", keep, ".quiet"),
        button("Forget", () => ask("forget_sample", naming(sample)), ".quiet.danger"),
      ),
    ),
  );
}

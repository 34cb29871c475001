// The latest sample with its answer, and the buttons that teach it.

import { ask, naming } from "./changes.js";
import { askLabel } from "./dialogs.js";
import { $, bar, button, el, fill } from "./dom.js";
import { moment, percent } from "./format.js";
import { largePreview } from "./previews.js";

const MOST_BUTTONS = 12;
const taughtHere = new Set();
let shown = null;
let preview = null;
let labels = [];
let isHeld = false;
let isNaming = false;

/** What to ask `live` for, so that the sample stays while it is being looked at. */
export const holding = () => (shown && (isHeld || isNaming) ? { hold: shown.step } : {});

export async function showLive(live, model) {
  const sample = live.latest;
  labels = live.labels;
  if (!sample) {
    shown = null;
    const topic = el("code", {}, model.topics.join(", "));
    $("#latest").replaceChildren(el("p.waiting", {}, "Waiting for a sample on", topic));
  } else if (!isSame(sample, shown)) {
    // The picture comes first, so that a tap always teaches the one on the screen.
    const loaded = await largePreview(sample, "The latest frame").catch(() => null);
    if (loaded && !("hold" in holding())) show(sample, loaded);
  } else if (sample.label !== shown.label) {
    show(sample, preview);
  }
  showButtons(live.frozen);
}

const isSame = (sample, other) => sample.step === other?.step && sample.id === other.id;

function show(sample, element) {
  [shown, preview] = [sample, element];
  const { value, top, label } = sample;
  const name = value ?? (top.length ? "Unknown" : "Untaught");
  const verdict = el(
    "p",
    {},
    el(value === null ? "strong.unknown" : "strong", {}, name),
    el("small", {}, label === null ? moment(sample.time) : `Labelled “${label}”`),
  );
  const chances = top.flatMap((each) => [
    el("span", {}, each.label),
    bar(each.confidence),
    el("span", {}, percent(each.confidence)),
  ]);
  $("#latest").replaceChildren(element, el("div.answer", {}, verdict, el("div.top", {}, chances)));
}

function showButtons(isFrozen) {
  const hasMore = labels.length > MOST_BUTTONS;
  const likely = (shown?.top ?? []).map((each) => each.label);
  const few = () => [...new Set([...[...taughtHere].slice(-6), ...likely])];
  const offered = hasMore ? few().filter((label) => labels.includes(label)) : labels;
  fill($("#teach"), [...offered, { hasMore }], (label) =>
    typeof label === "string"
      ? button(label, () => teach(shown, label))
      : button(hasMore ? "Another class…" : "New class…", name, ".add"),
  );
  for (const each of $("#teach").children) each.disabled = !shown || isFrozen;
}

async function name() {
  const sample = shown;
  isNaming = true;
  const label = await askLabel("What is this?", labels, { typing: true });
  if (label) await teach(sample, label);
  isNaming = false;
}

/** A second tap on another class puts a slip right. */
function teach(sample, label) {
  taughtHere.add(label);
  if (sample.label === null) return ask("teach", { ...naming(sample), label });
  if (sample.label !== label) return ask("relabel_sample", { ...naming(sample), to: label });
}

$("#hold").onclick = () => {
  isHeld = !isHeld;
  $("#hold").setAttribute("aria-pressed", isHeld);
};

// Each class with its examples and accuracy, and the dialog that corrects it.

import { read } from "./api.js";
import { ask, explain, naming, tell } from "./changes.js";
import { askLabel, askText, dialog } from "./dialogs.js";
import { $, bar, button, el, fill, setText } from "./dom.js";
import { counted, moment, percent } from "./format.js";
import { preview } from "./previews.js";

const MOST_SHOWN = 60;
const SEARCH_FROM = 12;
const search = $("#classes input");
let classes = [];

export async function showClasses() {
  ({ classes } = await read("classes"));
  search.hidden = classes.length < SEARCH_FROM && !search.value;
  draw();
}

function draw() {
  const typed = search.value.trim().toLowerCase();
  const shown = classes.filter(({ label }) => label.toLowerCase().includes(typed));
  fill($("#classes ul"), shown.slice(0, MOST_SHOWN), card);
  const listed = $("#classes ul").children.length;
  setText($("#classes .count"), listed < classes.length ? `${listed} of ${classes.length}` : listed || "");
  $("#classes .empty").hidden = classes.length > 0;
}

function card({ label, count, peer_count, accuracy, examples }) {
  const edit = button("Edit", () => correct(label), ".quiet.changes");
  edit.setAttribute("aria-label", `Edit ${label}`);
  edit.disabled = !count; // Only the devices that taught it can correct it.
  const size = counted(count, "sample") + (peer_count ? `, ${peer_count} from peers` : "");
  return el(
    "li",
    {},
    el("div.line", {}, el("h3", {}, label), edit),
    examples.length > 0 &&
      el("div.examples", {}, examples.map((each) => preview(each, `An example of ${label}`))),
    el(
      "div.line",
      {},
      el("small", {}, size),
      accuracy !== null && el("small", {}, `${percent(accuracy)} accurate`),
    ),
    bar(accuracy ?? 0),
  );
}

async function correct(label) {
  let listed;
  try {
    listed = await read("samples", { label });
  } catch (error) {
    return tell(explain(error), { failed: true });
  }
  const others = classes.map((each) => each.label).filter((each) => each !== label);
  const withAnswer = async (question, verb, body) => {
    const to = await question;
    if (to) await ask(verb, { ...body, to });
  };
  const rename = () =>
    withAnswer(askText(`Rename “${label}”`, "New name", "Rename", { value: label }), "rename_class", { label });
  const merge = () => withAnswer(askLabel(`Merge “${label}” into`, others), "merge_classes", { label });
  const move = (sample) =>
    withAnswer(askLabel("Move this sample to", others), "relabel_sample", naming(sample));

  const next = await dialog(label, (answer) => {
    const offer = (text, action, style) => button(text, () => answer(action), style);
    const tile = (sample) =>
      el(
        "li",
        {},
        sample.picture ? preview(sample, `A sample of ${label}`) : el("p", {}, sample.id),
        el("small", {}, sample.likelier ? `Looks like “${sample.likelier}”` : moment(sample.time)),
        el(
          "div.choices",
          {},
          offer("Move…", () => move(sample), ".quiet"),
          offer("Forget", () => ask("forget_sample", naming(sample)), ".quiet.danger"),
        ),
      );
    return [
      el(
        "div.choices",
        {},
        offer("Rename…", rename),
        others.length > 0 && offer("Merge…", merge),
        offer("Forget class", () => ask("forget_class", { label }), ".danger"),
      ),
      el("small", {}, `The newest ${listed.samples.length} of ${counted(listed.total, "sample")} that can be corrected`),
      el("ul.cards", {}, listed.samples.map(tile)),
    ];
  });
  await next?.();
}

search.oninput = draw;

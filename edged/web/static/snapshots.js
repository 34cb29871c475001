// Snapshots, and what acts on the whole model.

import { read } from "./api.js";
import { ask } from "./changes.js";
import { askToConfirm } from "./dialogs.js";
import { $, button, el, fill, setText } from "./dom.js";
import { moment, number } from "./format.js";

export async function showSnapshots() {
  fill($("#snapshots ul"), (await read("snapshots")).snapshots, row);
}

export function showFreeze(isFrozen) {
  setText($("#freeze"), isFrozen ? "Resume" : "Freeze");
  $("#freeze").onclick = () => ask(isFrozen ? "resume" : "freeze");
}

function row({ name, time, bytes }) {
  const remove = async () => {
    if (await askToConfirm(`Delete ${name}?`, "This cannot be undone.", "Delete snapshot")) {
      await ask("delete_snapshot", { name });
    }
  };
  return el(
    "li",
    {},
    el("p", {}, name, el("small", {}, `${moment(time)}, ${number(bytes / 1e6, 2)} MB`)),
    button("Roll back", () => ask("rollback", { name })),
    button("Delete", remove, ".quiet.danger"),
  );
}

$("#snapshot").onclick = () => ask("snapshot");

$("#reset").onclick = async () => {
  const consequence = "It unlearns everything. A snapshot is taken first.";
  if (await askToConfirm("Reset the model?", consequence, "Reset model")) await ask("reset");
};

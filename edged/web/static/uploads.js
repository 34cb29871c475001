// Photos from the phone or the computer, to teach or to try.

import { upload } from "./api.js";
import { announce, explain, tell } from "./changes.js";
import { askLabel } from "./dialogs.js";
import { $ } from "./dom.js";
import { counted } from "./format.js";

/** `labels()` gives the classes to offer, or null while the model learns nothing. */
export function takeUploads(labels) {
  $("#upload").onclick = () => $("#files").click();
  $("#files").onchange = async ({ target }) => {
    const files = [...target.files];
    target.value = "";
    if (!files.length) return;
    const title = `Teach ${counted(files.length, "photo")} as`;
    const label = labels() ? await askLabel(title, labels(), { none: "Only recognise" }) : "";
    if (label !== null) await sendAll(files, label);
  };
}

async function sendAll(files, label) {
  const failures = [];
  let reply;
  for (const [index, file] of files.entries()) {
    tell(`Sending ${index + 1} of ${files.length}`);
    try {
      reply = await upload(file, label);
    } catch (error) {
      failures.push(`${file.name}: ${explain(error)}`);
    }
  }
  const sent = counted(files.length - failures.length, "photo");
  const done = label ? `Taught ${sent} as “${label}”` : `Answered ${sent}`;
  if (failures.length) tell(`${done}; ${failures.length} refused. ${failures[0]}`, { failed: true });
  else tell(done, { change: files.length === 1 && reply.change ? reply.change : null });
  announce();
}

// Choose the model, and keep every part of the page up to date.

import { chosen, hasToken, read, setToken } from "./api.js";
import { ask, changes, explain } from "./changes.js";
import { showClasses } from "./classes.js";
import { askText } from "./dialogs.js";
import { $, el, setText } from "./dom.js";
import { showFigures } from "./figures.js";
import { holding, showLive } from "./live.js";
import { showPlot } from "./plot.js";
import { showQueue } from "./queue.js";
import { showFreeze, showSnapshots } from "./snapshots.js";
import { showSuspects } from "./suspects.js";
import { takeUploads } from "./uploads.js";

const POLL_MS = 500;
const RETRY_MS = 2000;
const LISTS_EVERY_MS = 5000;
// Judging the labels holds up the model's answers, so it gets only a share of the model's time.
const SHARE_UNASKED = 0.05;
const SHARE_AFTER_CHANGE = 0.3;
const NEVER_LISTED = { version: null, at: -Infinity, took: 0 };

let model = null;
let live = null;
let listed = NEVER_LISTED;
let owesLists = false;
let hasChanged = false;
let wake = () => {};

async function chooseModel() {
  const wanted = chosen.model;
  const { device, models } = await read("models");
  const names = Object.keys(models);
  chosen.model = names.includes(wanted) ? wanted : names[0];
  model = models[chosen.model];
  document.title = `${chosen.model} · ${device} · edged`;
  document.body.classList.add(model.task, model.input);
  document.body.classList.toggle("replica", model.follows !== null);
  setText($("#device"), names.length > 1 ? device : `${device} / ${chosen.model}`);
  setText($("#plot-title"), model.unit ? `${model.target} (${model.unit})` : model.target);
  $("#model").replaceChildren(...names.map((name) => el("option", {}, name)));
  $("#model").value = chosen.model;
  $("#model").hidden = names.length === 1;
}

async function refresh() {
  owesLists ||= hasChanged;
  hasChanged = false;
  if (!model) await chooseModel();
  live = await read("live", holding());
  $("main").hidden = false;
  showState(model.follows ? "Replica" : live.frozen ? "Frozen" : "Learning", null);
  showFigures(live, model);
  showFreeze(live.frozen);
  $("#undo").disabled = !live.undo;
  $("#undo").title = live.undo?.summary ?? "";
  const classifies = model.task === "classification";
  if (classifies) {
    showQueue(live);
    await showLive(live, model);
  } else {
    showPlot(live, model);
  }
  if (listsAreDue()) {
    const at = performance.now();
    await Promise.all([showSnapshots(), ...(classifies ? [showClasses(), showSuspects()] : [])]);
    listed = { version: live.version, at, took: performance.now() - at };
    owesLists = false;
  }
}

function listsAreDue() {
  const age = performance.now() - listed.at;
  if (owesLists) return age > listed.took / SHARE_AFTER_CHANGE;
  return live.version !== listed.version && age > Math.max(LISTS_EVERY_MS, listed.took / SHARE_UNASKED);
}

function showState(state, problem) {
  setText($("#state"), state);
  $("#state").classList.toggle("warn", problem !== null || state === "Frozen");
  setText($("#problem"), problem ?? "");
  $("#problem").hidden = problem === null;
}

async function signIn() {
  const title = hasToken() ? "That token is wrong" : "This page needs its token";
  const attributes = { type: "password", autocomplete: "current-password" };
  const token = await askText(title, "Token (http.token)", "Open", attributes);
  if (token) setToken(token);
}

async function poll() {
  try {
    if (!document.hidden) await refresh();
    return hasChanged ? 0 : POLL_MS;
  } catch (error) {
    listed = NEVER_LISTED; // The daemon may have restarted.
    if (error.code === "bad_token") {
      showState("Locked", null);
      await signIn();
      return 0;
    }
    if (!error.code) console.warn(error);
    showState(error.code ? "Unavailable" : "Offline", explain(error));
    return RETRY_MS;
  }
}

changes.addEventListener("changed", () => {
  hasChanged = true;
  wake();
});
$("#model").onchange = ({ target }) => (location.search = new URLSearchParams({ model: target.value }));
$("#undo").onclick = () => ask("undo", { change: live.undo.change });
takeUploads(() => (model.follows || live.frozen ? null : live.labels));

for (;;) {
  const rest = await poll();
  await new Promise((resolve) => {
    wake = resolve;
    setTimeout(resolve, rest);
  });
}

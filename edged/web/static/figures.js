// The row of headline figures.

import { $, el, fill } from "./dom.js";
import { number, percent } from "./format.js";

export function showFigures(live, model) {
  const figures = model.task === "regression" ? ofRegressor(live, model.unit) : ofClassifier(live);
  fill($("#figures"), [...figures, ["Learned", live.learned.toLocaleString()]], ([name, value, note]) =>
    el("div", {}, el("dt", {}, name), el("dd", {}, value, note ? el("small", {}, note) : null)),
  );
}

const ofClassifier = (live) => [
  ["Classes", live.labels.length],
  ["Accuracy", percent(live.accuracy)],
];

function ofRegressor(live, unit) {
  const amount = (value) => number(value) + (unit && value != null ? ` ${unit}` : "");
  const last = live.points.at(-1);
  return [
    ["Prediction", amount(last?.value), last && `${number(last.lower)} to ${number(last.upper)}`],
    ["Mean error", amount(live.mae), `Baseline ${amount(live.baseline_mae)}`],
    ["Within the interval", percent(live.coverage), "Aim 90%"],
  ];
}

// A regressor's latest predictions and their intervals, beside the truth and the baseline.

import { $, el } from "./dom.js";
import { moment, number } from "./format.js";

const [RIGHT, TOP, BOTTOM] = [6, 8, 24];
const PIXELS_A_POINT = 11;
const PIXELS_A_DIGIT = 8;

export function showPlot(live, model) {
  const chart = $("#plot .chart");
  const { clientWidth: width, clientHeight: height } = chart;
  const points = live.points.slice(-Math.floor(width / PIXELS_A_POINT));
  if (points.length < 2) {
    const topic = el("code", {}, model.topics.join(", "));
    return chart.replaceChildren(el("p.waiting", {}, "Waiting for labelled samples on", topic));
  }
  const series = ["value", "lower", "upper", "truth"];
  const ticks = ticksFor(points.flatMap((p) => series.map((key) => p[key] ?? p.value)));
  const [low, high] = [ticks[0], ticks.at(-1)];
  const digits = 2 + Math.ceil(Math.log10(Math.max(-low, high) / (ticks[1] - low)));
  const names = ticks.map((tick) => number(tick, digits));
  const left = PIXELS_A_DIGIT * (1 + Math.max(...names.map((name) => name.length)));
  const x = (index) => left + (index / (points.length - 1)) * (width - left - RIGHT);
  const y = (value) => {
    const share = Math.min(Math.max((high - value) / (high - low), 0), 1);
    return TOP + share * (height - TOP - BOTTOM);
  };
  const along = (key) => points.flatMap((p, i) => (p[key] === null ? [] : [[x(i), y(p[key])]]));
  const text = (at, level, anchor, words) =>
    el("svg:text", { x: at, y: level, "text-anchor": anchor }, words);

  chart.replaceChildren(
    el(
      "svg:svg",
      { width, height, role: "img", "aria-label": `The last ${points.length} predictions` },
      ticks.flatMap((tick, index) => [
        el("svg:path.grid", { d: `M${left} ${y(tick)}H${width}` }),
        text(left - PIXELS_A_DIGIT, y(tick) + 4, "end", names[index]),
      ]),
      el("svg:polygon.interval", { points: [...along("upper"), ...along("lower").reverse()] }),
      el("svg:polyline.baseline", { points: along("baseline") }),
      el("svg:polyline.prediction", { points: along("value") }),
      along("truth").map(([cx, cy]) => el("svg:circle.truth", { cx, cy, r: 2.5 })),
      text(left, height - 4, "start", moment(points[0].time)),
      text(width, height - 4, "end", moment(points.at(-1).time)),
    ),
  );
}

/** Round numbers that span the values. */
function ticksFor(values) {
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const rough = Math.max(high - low, Math.abs(high) * 1e-6) / 6 || 1;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const first = Math.floor(low / step);
  const length = Math.max(Math.ceil(high / step) - first, 1) + 1;
  return Array.from({ length }, (_, index) => (first + index) * step);
}

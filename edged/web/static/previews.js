// What a sample looks like: its picture, or its fields.

import { download } from "./api.js";
import { el } from "./dom.js";
import { number } from "./format.js";

const MOST_KEPT = 500;
const thumbnails = new Map();
const loaders = new WeakMap();

// Pictures are fetched by script, since an <img> cannot send the token.
async function show(tile, jpeg) {
  const image = el("img", { alt: "", src: URL.createObjectURL(await jpeg) });
  await image.decode().finally(() => URL.revokeObjectURL(image.src));
  tile.append(image);
}

const blankTile = (description) => el("div.picture", { role: "img", "aria-label": description });

function thumbnail({ step, id }) {
  const key = `${step} ${id}`; // A step can come again after a restart.
  if (!thumbnails.has(key)) {
    thumbnails.set(key, download("picture", { step }));
    thumbnails.get(key).catch(() => thumbnails.delete(key));
    if (thumbnails.size > MOST_KEPT) thumbnails.delete(thumbnails.keys().next().value);
  }
  return thumbnails.get(key);
}

const watcher = new IntersectionObserver(
  (entries) => {
    for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
      watcher.unobserve(target);
      loaders.get(target)().catch(() => {}); // It stays a blank tile.
    }
  },
  { rootMargin: "400px" },
);

function fields(sample) {
  const pairs = Object.entries(sample.fields);
  const cells = pairs.flatMap(([name, value]) => [el("dt", {}, name), el("dd", {}, number(value))]);
  return el("dl.fields", { tabindex: 0 }, cells);
}

/** A small one, whose picture loads once it is about to be seen. */
export function preview(sample, description) {
  if (sample.fields) return fields(sample);
  const tile = blankTile(description);
  loaders.set(tile, () => show(tile, thumbnail(sample)));
  watcher.observe(tile);
  return tile;
}

/** A large one, ready to be shown. */
export async function largePreview(sample, description) {
  if (sample.fields) return fields(sample);
  const tile = blankTile(description);
  await show(tile, download("picture", { step: sample.step, large: "" }));
  return tile;
}

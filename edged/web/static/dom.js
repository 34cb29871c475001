// Building elements. Text is only ever appended as text, so no name can become markup.

export const $ = (selector) => document.querySelector(selector);

/** `el("p.note", {onclick}, "text")`. Children that are null or false are left out. */
export function el(name, attributes = {}, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = tag.startsWith("svg:")
    ? document.createElementNS("http://www.w3.org/2000/svg", tag.slice(4))
    : document.createElement(tag);
  element.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) element[key] = value;
    else element.setAttribute(key, value);
  }
  element.append(...children.flat().filter((child) => child !== null && child !== false));
  return element;
}

export const button = (text, onclick, style = "") =>
  el(`button${style}`, { type: "button", onclick }, text);

export function bar(share) {
  const filled = el("div");
  filled.style.width = `${share * 100}%`;
  return el("div.bar", {}, filled);
}

/** Left alone if it is the same, since a screen reader announces each change. */
export function setText(element, text) {
  if (element.textContent !== String(text)) element.textContent = text;
}

const keys = new WeakMap();

/** Show `make(item)` for each item. Unchanged ones keep their element, and so the focus. */
export function fill(parent, items, make) {
  const wanted = new Map(items.map((item) => [JSON.stringify(item), item]));
  for (const child of [...parent.children]) {
    if (!wanted.has(keys.get(child))) child.remove();
  }
  const kept = new Map([...parent.children].map((child) => [keys.get(child), child]));
  [...wanted].forEach(([key, item], index) => {
    const child = kept.get(key) ?? make(item);
    keys.set(child, key);
    if (parent.children[index] !== child) parent.insertBefore(child, parent.children[index] ?? null);
  });
}

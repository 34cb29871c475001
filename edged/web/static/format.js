// Numbers and times, as the reader's locale writes them.

const NONE = "–";

export const percent = (share) => (share == null ? NONE : `${Math.round(share * 100)}%`);

export const counted = (count, noun) =>
  `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;

export function number(value, digits = 4) {
  if (typeof value !== "number") return value ?? NONE;
  const size = Math.abs(value);
  return value.toLocaleString(undefined, {
    maximumSignificantDigits: Math.min(Math.max(digits, Math.ceil(Math.log10(size + 1))), 12),
    notation: size >= 1e9 || (size > 0 && size < 1e-4) ? "scientific" : "standard",
  });
}

export function moment(text) {
  const time = new Date(text);
  const isToday = time.toDateString() === new Date().toDateString();
  return isToday
    ? time.toLocaleTimeString()
    : time.toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
}

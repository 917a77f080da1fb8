// Numbers as people read them.

const UNITS = ["B", "KiB", "MiB", "GiB", "TiB"];

/**
 * @param {number} bytes
 * @returns {[figure: string, unit: string]}
 */
export function sizeParts(bytes) {
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), UNITS.length - 1);
  return [(bytes / 1024 ** power).toFixed(power > 2 ? 2 : Math.min(power, 1)), UNITS[power] ?? ""];
}

/** @param {number} bytes */
export function size(bytes) {
  return sizeParts(bytes).join(" ");
}

/** @param {number} seconds */
export function duration(seconds) {
  const [whole, minutes] = [Math.ceil(seconds), Math.floor(Math.ceil(seconds) / 60)];
  if (whole < 60) return `${whole} s`;
  if (minutes < 10) return `${minutes} min ${whole % 60} s`;
  return minutes < 60 ? `${minutes} min` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

/** @param {number} seconds Since 1970. */
export function moment(seconds) {
  const date = new Date(seconds * 1000);
  const isToday = date.toDateString() === new Date().toDateString();
  return date.toLocaleString(undefined, isToday ? { timeStyle: "short" } : { dateStyle: "medium" });
}

/**
 * @param {number} number
 * @param {string} noun
 */
export function count(number, noun) {
  return `${number.toLocaleString()} ${noun}${number === 1 ? "" : "s"}`;
}

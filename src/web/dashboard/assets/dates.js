// Dates as the reader's clock has them. The server speaks UTC.

/** @param {number} part */
const two = (part) => String(part).padStart(2, "0");

/** A date that was given without an hour is stored as midnight UTC, and is the same day everywhere. @param {string} time */
const isBare = (time) => time.endsWith("T00:00:00Z");

/** @param {string} time */
export function day(time) {
  if (isBare(time)) return time.slice(0, 10);
  const local = new Date(time);
  return `${local.getFullYear()}-${two(local.getMonth() + 1)}-${two(local.getDate())}`;
}

/** @param {string} time */
export function moment(time) {
  const local = new Date(time);
  return isBare(time) ? day(time) : `${day(time)} ${two(local.getHours())}:${two(local.getMinutes())}`;
}

/** @param {string} from @param {string | null} to */
export function span(from, to) {
  if (to) return `${day(from)} to ${day(to)}`;
  return Date.parse(from) > Date.now() ? `from ${day(from)}` : `${day(from)} to now`;
}

/** @param {string} time */
export function ago(time) {
  const minutes = (Date.now() - Date.parse(time)) / 60000;
  if (Math.abs(minutes) < 1) return "just now";
  if (minutes < 0 || minutes >= 1440) return day(time);
  return minutes < 60 ? `${Math.floor(minutes)} min ago` : `${Math.floor(minutes / 60)} h ago`;
}

/** The hour that each date field stands for. */
const BOUNDS = { since: "00:00:00", until: "23:59:59", as_of: "23:59:59" };

/** A query whose days begin and end where the reader's do. @param {URLSearchParams} query */
export function local(query) {
  const exact = new URLSearchParams(query);
  for (const [name, hour] of Object.entries(BOUNDS)) {
    const bound = new Date(`${query.get(name)}T${hour}`);
    if (!/^\d{4}-\d\d-\d\d$/.test(query.get(name) ?? "") || Number.isNaN(+bound)) continue;
    exact.set(name, bound.toISOString());
    // Summer time may differ between the two bounds, and a bare date lies right on the first.
    if (!exact.has("offset")) exact.set("offset", String(-60 * bound.getTimezoneOffset()));
  }
  return exact;
}

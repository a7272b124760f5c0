// What every page is built from. Stored text enters the page only as text nodes.

/** @typedef {Node | string | number | false | null | undefined} Child */
/** @typedef {Record<string, any>} Json */

/** Marks that would reverse the text after them, and with it a label such as "external". */
const STEERING = /[\u202a-\u202e\u2066-\u2069]/g;

/** @param {string} spec a tag and its classes, as `p.muted` @param {Json} properties @param {(Child | Child[])[]} children @returns {any} */
export function el(spec, properties = {}, ...children) {
  const [tag, ...classes] = spec.split(".");
  const element = Object.assign(document.createElement(tag), properties);
  element.classList.add(...classes);
  for (const child of children.flat()) {
    if (child || child === 0) element.append(child instanceof Node ? child : String(child).replace(STEERING, ""));
  }
  return element;
}

export class Unauthorized extends Error {}

/** @param {string} path @param {Json} [change] sent by POST @returns {Promise<Json>} */
export async function api(path, change) {
  const headers = { Authorization: `Bearer ${sessionStorage.getItem("token")}`, "Content-Type": "application/json" };
  const request = change ? { method: "POST", headers, body: JSON.stringify(change) } : { headers };
  const response = await fetch(`api/${path}`, request).catch(() => {
    throw new Error("pbg does not answer: run pbg dashboard again");
  });
  const payload = await response.json().catch(() => {
    throw new Error(`pbg's answer could not be read (status ${response.status})`);
  });
  if (!response.ok) throw new (response.status === 401 ? Unauthorized : Error)(payload.error);
  return payload;
}

/** @param {string} page @param {Json} [query] */
export const address = (page, query = {}) => `#/${page}?${new URLSearchParams(query)}`;

/** Opens a page, or draws it again if it is open. @param {string} hash @param {boolean} [instead] of this one, in the history */
export function go(hash, instead = false) {
  if (location.hash === hash) dispatchEvent(new Event("hashchange"));
  else if (instead) location.replace(hash);
  else location.hash = hash;
}

/** The list from which a memory was opened, with its words and filters. */
export const lastList = JSON.parse(sessionStorage.getItem("list") ?? "null") ?? {
  hash: address("search"),
  title: "Search",
};

/** The end of a list that is cut short. @param {string} page @param {URLSearchParams} query @param {Json} found */
export function showMore(page, query, { next, truncated }) {
  const href = address(page, { ...Object.fromEntries(query), limit: next });
  if (next) return el("p.more", {}, el("a", { href }, "Show more"));
  return truncated && el("p.more.muted", {}, "There is more than one page can show. Narrow the filters.");
}

/** The group of the pins for every project. */
export const PINS = "initial_ingest";

/** @param {string} id */
export const groupName = (id) => (id === PINS ? "Pinned everywhere" : id);

const RETIRED = ["superseded", "expired", "archived"];

/** @param {Json} memory @returns {string[]} */
export const labelsOf = ({ labels, pinned, unhelpful }) =>
  [
    pinned && !labels.some((/** @type {string} */ label) => RETIRED.includes(label)) && "Pinned",
    ...labels,
    unhelpful && "unhelpful",
  ].filter(Boolean);

const SHORT = 320;

/** Part of a text, which opens to the whole. @param {string} id @param {string} whole @param {string} [part] @param {Child} [speaker] */
export function shortened(
  id,
  whole,
  part = whole.length > SHORT + 80 ? `${whole.slice(0, SHORT).replace(/\s\S*$/, "")}…` : whole,
  speaker,
) {
  /** @param {string} text */
  const words = (text) => text.replace(/\s+/g, " ").trim();
  const who = () => speaker && el("b", {}, `${speaker}: `);
  if (words(part) === words(whole)) return el("p.text", {}, who(), part);
  const summary = el("summary", {}, el("span.part", {}, who(), part, " "), el("span.toggle"));
  return el("details.shortened", { id }, summary, el("p.text", {}, who(), whole));
}

/** @param {string} id @param {string} name */
export const memoryLink = (id, name) => el("a", { href: address("memory", { id }) }, name);

/** @param {string} id @param {string | null} name */
export const linkOrGone = (id, name) =>
  name === null ? el("span.muted", {}, `${id}, no longer stored`) : memoryLink(id, name);

/** A citation, which is a link only if it is a web or mail address. @param {string} citation */
export function source(citation) {
  const href = /^(https?:\/\/|mid:|mailto:)\S+/i.exec(citation)?.[0];
  return href ? el("a", { href, target: "_blank", rel: "noopener noreferrer" }, citation) : citation;
}

/** @param {number} amount */
export const number = (amount) => amount.toLocaleString("en");

/** @param {number} amount @param {string} noun */
export const count = (amount, noun) => `${number(amount)} ${noun}${amount === 1 ? "" : "s"}`;

/** @param {string[]} labels */
export const tags = (labels) => labels.map((label) => el(label === "Pinned" ? "span.tag.good" : "span.tag", {}, label));

/** @param {Child[]} parts */
export const facts = (...parts) =>
  el(
    "p.muted",
    {},
    parts.filter(Boolean).flatMap((part, at) => (at ? [" · ", part] : [part])),
  );

/** @param {Child} title @param {(Child | Child[])[]} content */
export const card = (title, ...content) => el("section.card", {}, el("h2", {}, title), ...content);

/** A card with a row for each item, or nothing. @param {string} title @param {any[]} items @param {(item: any) => Child[]} row */
export const listCard = (title, items, row) => items.length > 0 && card(title, rows(items, row));

/** @param {any[]} items @param {(item: any) => Child[]} row */
export const rows = (items, row) =>
  el(
    "ul.rows",
    {},
    items.map((item) => el("li", {}, row(item))),
  );

/** @param {string} title @param {string} advice @param {string} [command] */
export const empty = (title, advice, command) =>
  el("div.card.empty", {}, el("h2", {}, title), el("p", {}, advice), command && el("p", {}, el("code", {}, command)));

/** @param {[string, number][]} pairs */
export const figures = (pairs) =>
  el(
    "div.figures",
    {},
    pairs.map(([name, amount]) => el("div", {}, el("b", {}, number(amount)), el("span.muted", {}, name))),
  );

/** A bar between two shares of its width. @param {number} from @param {number} to @param {boolean} [ended] */
export function track(from, to, ended = false) {
  const bar = el(ended ? "div.ended" : "div");
  bar.style.marginLeft = `min(${100 * from}%, 100% - 5px)`;
  bar.style.width = `${100 * (Math.min(to, 1) - from)}%`;
  return el("div.track", {}, to > 0 && bar);
}

/** @param {Child} name @param {string} value @param {number} part */
export const share = (name, value, part) =>
  el("div.share", {}, el("span", {}, name), el("span.muted", {}, value), track(0, part));

/** @param {string} message */
export function toast(message) {
  const box = /** @type {HTMLElement} */ (document.getElementById("toast"));
  box.textContent = message;
  setTimeout(() => box.textContent === message && box.replaceChildren(), 7000);
}

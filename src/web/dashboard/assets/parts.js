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
  const payload = await response.json();
  if (!response.ok) throw new (response.status === 401 ? Unauthorized : Error)(payload.error);
  return payload;
}

/** @param {string} page @param {Json} [query] */
export const address = (page, query = {}) => `#/${page}?${new URLSearchParams(query)}`;

/** Opens a page, or draws it again if it is open. @param {string} hash */
export function go(hash) {
  if (location.hash === hash) dispatchEvent(new Event("hashchange"));
  else location.hash = hash;
}

/** A link to a longer list, if the server has one. @param {string} page @param {URLSearchParams} query @param {number | null} [limit] */
export const showMore = (page, query, limit) =>
  limit && el("p.more", {}, el("a", { href: address(page, { ...Object.fromEntries(query), limit }) }, "Show more"));

/** @param {string} id @param {string} name */
export const memoryLink = (id, name) => el("a", { href: address("memory", { id }) }, name);

/** A citation, which is a link only if it is a web or mail address. @param {string} citation */
export function source(citation) {
  const href = /^(https?:\/\/|mid:|mailto:)\S+/i.exec(citation)?.[0];
  return href ? el("a", { href, target: "_blank", rel: "noopener noreferrer" }, citation) : citation;
}

/** @param {number} amount */
export const number = (amount) => amount.toLocaleString("en");

/** @param {number} amount @param {string} noun */
export const count = (amount, noun) => `${number(amount)} ${noun}${amount === 1 ? "" : "s"}`;

/** @param {string} time */
export const day = (time) => time.slice(0, 10);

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

/** @param {string[]} labels */
export const tags = (labels) => labels.map((label) => el("span.tag", {}, label));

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

/** A form that reopens `page` with its values. @param {string} page @param {URLSearchParams} query @param {string[]} fields */
export async function filters(page, query, fields) {
  const { groups, channels } = await api("groups");
  /** @param {string} name @param {string[]} values */
  const select = (name, values) =>
    el(
      "select",
      { name },
      ["", ...values].map((value) => el("option", { value, selected: value === query.get(name) }, value || "All")),
    );
  /** @type {Record<string, HTMLElement>} */
  const controls = {
    q: el(
      "label.wide",
      {},
      "Words",
      el("input", { name: "q", type: "search", value: query.get("q") ?? "", placeholder: "Press / to search" }),
    ),
    id: el(
      "label.wide",
      {},
      "Entity",
      el("input", { name: "id", type: "search", value: query.get("id") ?? "", placeholder: "Any of its names" }),
    ),
    group: el("label", {}, "Group", select("group", groups)),
    channel: el("label", {}, "Channel", select("channel", channels)),
    as_of: el("label", {}, "As of", el("input", { name: "as_of", type: "date", value: query.get("as_of") ?? "" })),
  };
  const form = el(
    "form.bar",
    { role: "search" },
    fields.map((field) => controls[field]),
    el("button.primary", {}, "Show"),
  );
  form.onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    go(address(page, Object.fromEntries(new FormData(form))));
  };
  return form;
}

/** @param {string} message */
export function toast(message) {
  const box = /** @type {HTMLElement} */ (document.getElementById("toast"));
  box.textContent = message;
  setTimeout(() => box.textContent === message && box.replaceChildren(), 7000);
}

/**
 * A button that asks first, then has the server make a change.
 * @param {{label: string, action: string, id: string, question: string, name: string, field?: HTMLElement, next?: string}} change
 */
export function changeButton({ label, action, id, question, name, field, next }) {
  const ask = () => {
    const problem = el("p.muted", { role: "alert" });
    const cancel = el("button", { type: "button", autofocus: !field, onclick: () => dialog.close() }, "Cancel");
    const form = el(
      "form",
      {},
      el("h2", {}, question),
      el("p.muted.clamped", {}, name),
      field,
      problem,
      el("div.bar", {}, el("button.primary", {}, label), cancel),
    );
    const dialog = el("dialog.card", { ariaLabel: question, onclose: () => dialog.remove() }, form);
    form.onsubmit = async (/** @type {Event} */ event) => {
      event.preventDefault();
      try {
        const done = await api(action, { id, ...Object.fromEntries(new FormData(form)) });
        dialog.close();
        toast(["Done.", ...done.notices].join(" "));
        go(next ?? address("memory", { id: done.id }));
      } catch (error) {
        problem.textContent = /** @type {Error} */ (error).message;
      }
    };
    document.body.append(dialog);
    addEventListener("hashchange", () => dialog.close(), { once: true });
    dialog.showModal();
  };
  return el(action === "forget" ? "button.danger" : "button", { onclick: ask }, label);
}

// The form above a list.
import { address, api, el, go, groupName } from "./parts.js";

/** @typedef {import("./parts.js").Json} Json */

/** A form that reopens `page` with its values. @param {string} page @param {URLSearchParams} query @param {string[]} fields */
export async function filters(page, query, fields) {
  const known = await api("groups");
  const within = new URLSearchParams({ group: query.get("group") ?? "" });
  const { branches = [] } = fields.includes("branch") ? await api(`branches?${within}`) : {};
  /** @param {string} name @param {string} label @param {Json} properties */
  const input = (name, label, properties) =>
    el(
      properties.type === "search" ? "label.wide" : "label",
      {},
      label,
      el("input", { name, value: query.get(name) ?? "", ...properties }),
    );
  /** @param {string} name @param {string} label @param {string[]} values */
  function select(name, label, values, shown = (/** @type {string} */ value) => groupName(value) || "All") {
    const chosen = query.get(name) ?? "";
    /** @param {string} value */
    const option = (value) => el("option", { value, selected: value === chosen }, shown(value));
    const options = [...new Set(["", ...values, chosen])].map(option);
    return el("label", {}, label, el("select", { name, onchange: () => form.requestSubmit() }, options));
  }
  /** The browser suggests the branches that hold what is typed, in either case. */
  function branchField() {
    const field = input("branch", "Branch", { size: 16, autocomplete: "off" });
    field.control.setAttribute("list", "branches");
    field.append(
      el(
        "datalist",
        { id: "branches" },
        branches.map((/** @type {string} */ value) => el("option", { value })),
      ),
    );
    return field;
  }
  /** @type {Record<string, () => HTMLElement>} */
  const controls = {
    q: () => input("q", "Words", { type: "search", placeholder: "Press / to search" }),
    id: () => input("id", "Entity", { type: "search", placeholder: "A name, or part of one" }),
    group: () => select("group", "Group", known.groups),
    channel: () => select("channel", "Channel", known.channels),
    category: () => select("category", "Category", known.categories),
    state: () => select("state", "State", known.states),
    order: () => select("order", "Order", ["said"], (value) => (value ? "Most often said" : "Newest")),
    branch: branchField,
    since: () => input("since", "Since", { type: "date" }),
    until: () => input("until", "Until", { type: "date" }),
    as_of: () => input("as_of", "As of", { type: "date" }),
  };
  const form = el(
    "form.bar",
    { role: "search" },
    fields.map((field) => controls[field]()),
    el("button.primary", {}, "Show"),
  );
  form.onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    go(address(page, Object.fromEntries([...new FormData(form)].filter(([, value]) => value))));
  };
  return form;
}

// A project's first page.
import { changeButton } from "./changes.js";
import { filters } from "./filters.js";
import { address, api, card, el, empty, listCard, memoryLink, rows, tags } from "./parts.js";

/** @typedef {import("./parts.js").Json} Json */

/** @param {Json} line */
const row = ({ id, text, labels }) => [el("span.text", {}, text), " ", memoryLink(id, id), ...tags(labels)];

/** @param {Json} page */
const editButton = ({ group_id, editable }) =>
  changeButton({
    label: "Edit",
    action: "brief-edit",
    question: "Correct, archive and add",
    done: "The page is changed.",
    request: { group_id, opened: editable },
    quotes: [],
    content: el("textarea", { name: "text", ariaLabel: "The page", rows: 16, value: editable }),
    preview: {
      action: "brief-preview",
      show: (/** @type {string[]} */ changes) =>
        changes.length ? changes.map((change) => el("blockquote.text", {}, change)) : ["Nothing was changed."],
    },
  });

/** @param {URLSearchParams} query */
export async function brief(query) {
  const page = await api(`brief?${query}`);
  const group = page.group_id;
  const filled = page.sections.filter((/** @type {Json} */ section) => section.lines.length);
  /** @param {Json} section */
  const section = ({ name, lines, more }) =>
    card(
      name,
      rows(lines, row),
      more > 0 && el("p.more", {}, el("a", { href: address("review", { group }) }, `${more} more`)),
    );
  return [
    await filters("brief", new URLSearchParams({ group }), ["group"]),
    el(
      "div.bar",
      {},
      editButton(page),
      el("a", { href: address("rules", { group }) }, "Its rules and guards"),
      el("a", { href: address("search", { group }) }, "All that it holds"),
    ),
    filled.length
      ? el("div.stack", {}, filled.map(section))
      : empty("Nothing is settled here yet", "The page fills as you talk to Claude Code."),
    listCard("Put away this week", page.tidied, row),
  ];
}

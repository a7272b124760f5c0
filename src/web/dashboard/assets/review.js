// The page for going through memories, and changing several at once.
import { archiving, changeButton, correcting, forgetting, marking, restoring } from "./changes.js";
import { day, local } from "./dates.js";
import { filters } from "./filters.js";
import { api, count, el, empty, facts, groupName, labelsOf, memoryLink, showMore, tags } from "./parts.js";

/** @typedef {import("./parts.js").Json} Json */
/** @typedef {import("./changes.js").Change} Change */

/** @param {Json[]} memories */
function table(memories) {
  const boxes = memories.map(({ id, name }) => el("input", { type: "checkbox", id: `tick-${id}`, ariaLabel: name }));
  const ticked = () => memories.filter((_, at) => boxes[at].checked);
  /** @param {string} label @param {(ids: string[], quotes: string[]) => Change | Promise<Change>} change @param {(memory: Json) => boolean} fits */
  function action(label, change, fits) {
    const prepare = () =>
      change(
        ticked().map((one) => one.id),
        ticked().map((one) => one.text ?? one.name),
      );
    return { button: changeButton({ label, prepare }), fits };
  }
  /** @param {Json} memory */
  const isNote = (memory) => memory.text !== null;
  const actions = [
    action("Correct", correcting, isNote),
    action(
      "Unhelpful",
      (ids, quotes) => marking(ids, quotes, true),
      (one) => !one.pinned && !one.unhelpful,
    ),
    action(
      "Helpful",
      (ids, quotes) => marking(ids, quotes, false),
      (one) => one.unhelpful,
    ),
    action("Archive", archiving, (one) => isNote(one) && one.state !== "archived"),
    action("Restore", restoring, (one) => ["archived", "expired"].includes(one.state)),
    action("Forget", forgetting, () => true),
  ];
  const all = el("input", { type: "checkbox", ariaLabel: "Select all" });
  const amount = el("span.muted", { ariaLive: "polite" });
  function update() {
    const chosen = ticked();
    amount.textContent = `${chosen.length} of ${memories.length} selected`;
    all.checked = chosen.length === memories.length;
    all.indeterminate = chosen.length > 0 && !all.checked;
    for (const { button, fits } of actions) button.disabled = !chosen.length || !chosen.every(fits);
  }
  all.onclick = () => {
    for (const box of boxes) box.checked = all.checked;
    update();
  };
  /** @param {Json} memory @param {number} at */
  const row = (memory, at) =>
    el(
      "li",
      { onchange: update },
      boxes[at],
      el(
        "div",
        {},
        memoryLink(memory.id, memory.name),
        tags(labelsOf(memory)),
        memory.text !== memory.name && el("p.text", {}, memory.text),
        facts(
          day(memory.time),
          groupName(memory.group_id),
          memory.category,
          memory.branch,
          memory.said ? `said ${count(memory.said, "time")}` : "never said",
        ),
      ),
    );
  update();
  const bar = el(
    "div.bar.tools",
    {},
    all,
    amount,
    actions.map(({ button }) => button),
  );
  return el("section.card.review", {}, bar, el("ul.rows", {}, memories.map(row)));
}

/** @param {URLSearchParams} query */
export async function review(query) {
  const [form, found] = await Promise.all([
    filters("review", query, ["group", "since", "category", "state", "order"]),
    api(`review?${local(query)}`),
  ]);
  const nothing = empty("Nothing to review", "Try fewer filters, or keep a note:", 'pbg remember "…"');
  return [form, found.memories.length ? table(found.memories) : nothing, showMore("review", query, found)];
}

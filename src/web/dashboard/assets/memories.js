// The pages that list memories: search, what Claude wrote, stale ones, and conflicts.
import { changeButton } from "./changes.js";
import { day, local } from "./dates.js";
import { filters } from "./filters.js";
import { api, el, empty, facts, groupName, labelsOf, memoryLink, shortened, showMore, source, tags } from "./parts.js";

/** @typedef {import("./parts.js").Json} Json */

const LOOSE = "Nothing holds these words. These are only the nearest in meaning.";

/** @param {Json} memory @param {HTMLElement} [button] */
const summary = (memory, button) =>
  el(
    "article.card",
    {},
    el("h2", {}, memoryLink(memory.id, memory.name), tags(labelsOf(memory))),
    memory.text !== memory.name && shortened(`text-${memory.id}`, memory.text, memory.span, memory.speaker),
    facts(day(memory.time), groupName(memory.group_id), memory.category, memory.branch, origin(memory)),
    button,
  );

/** A line of an instruction file. @param {Json} line @param {string} remark */
const instruction = (line, remark) =>
  el("article.card", {}, el("h2", {}, line.name), el("p.text", {}, line.text), facts(remark, line.source));

/** The citation of a conversation is an id, which tells a reader less than its channel. @param {Json} memory */
const origin = (memory) => (/^(claude-code-\w+|pbg):\/\//.test(memory.source) ? memory.channel : source(memory.source));

/** @param {string} page @param {URLSearchParams} query @param {string[]} fields @param {HTMLElement} nothing */
async function list(page, query, fields, nothing) {
  const [form, found] = await Promise.all([filters(page, query, fields), api(`${page}?${local(query)}`)]);
  // Words find a passage. Without them, the list is one of whole episodes.
  const summaries = found.results.map((/** @type {Json} */ result) =>
    summary(query.get("q") ? result : { ...result, id: result.episode_id }),
  );
  const lines = (found.lines ?? []).map((/** @type {Json} */ line) => instruction(line, `${line.removed} is gone`));
  summaries.unshift(...lines);
  const loose = found.is_loose && summaries.length > 0 && el("p.warning", {}, LOOSE);
  return [form, loose, summaries.length ? el("div.stack", {}, summaries) : nothing, showMore(page, query, found)];
}

/** @param {URLSearchParams} query */
export function search(query) {
  const nothing = empty("Nothing was found", "Try other words or fewer filters, or keep a note:", 'pbg remember "…"');
  return list("search", query, ["q", "group", "channel", "branch", "since", "until", "as_of"], nothing);
}

/** @param {URLSearchParams} query */
export async function written(query) {
  const nothing = empty(
    "Claude has written nothing yet",
    "What a conversation settles is distilled when it ends, and shows up here.",
  );
  return [
    el("p.muted", {}, "What was distilled from conversations, or saved by Claude itself."),
    ...(await list("written", query, ["group"], nothing)),
  ];
}

/** @param {URLSearchParams} query */
export function stale(query) {
  const nothing = empty("Nothing is stale", "A memory shows up here when git shows that its code has changed.");
  return list("stale", query, ["group"], nothing);
}

/** @param {URLSearchParams} query */
export async function conflicts(query) {
  const [form, found] = await Promise.all([filters("conflicts", query, ["q", "group"]), api(`conflicts?${query}`)]);
  /** @param {Json} memory @param {Json} rival */
  const side = (memory, rival) =>
    summary(
      memory,
      changeButton({
        label: "This one holds",
        action: "resolve",
        request: { id: memory.id, rival: rival.id },
        quotes: [memory.text],
        question: "Keep this one, and retire the other?",
        done: "Settled.",
      }),
    );
  /** @param {Json} conflict */
  const pair = ({ kind, standing, claim }) => [
    el(
      "div.bar",
      {},
      el(
        "p.muted",
        {},
        kind === "disputed" ? "A less trusted source claims to replace a memory." : "These may disagree.",
      ),
      changeButton({
        label: "Both hold",
        action: "reconcile",
        request: { id: claim.id, rival: standing.id },
        quotes: [standing.text, claim.text],
        question: "Keep both, and list them no more?",
        done: "Both hold.",
      }),
    ),
    kind === "instructions"
      ? el("div.pair", {}, instruction(standing, "Edit the file, or correct the memory"), summary(claim))
      : el("div.pair", {}, side(standing, claim), side(claim, standing)),
  ];
  return [
    form,
    found.conflicts.length
      ? el("div.stack", {}, found.conflicts.flatMap(pair))
      : empty("Nothing to settle", "When two memories contradict each other, you choose between them here."),
    showMore("conflicts", query, found),
  ];
}

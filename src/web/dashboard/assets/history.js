// The pages about conversations: when each took place, and what it was told.
import { changeButton, marking } from "./changes.js";
import { ago, day, local, moment } from "./dates.js";
import { filters } from "./filters.js";
import {
  address,
  api,
  card,
  count,
  el,
  empty,
  facts,
  groupName,
  memoryLink,
  rows,
  shortened,
  showMore,
  tags,
  toast,
} from "./parts.js";

/** @typedef {import("./parts.js").Json} Json */

/** @type {Record<string, string>} */
const OCCASIONS = {
  "session-start": "At the start",
  "user-prompt": "At a prompt",
  "second-look": "On a second look",
  "pre-tool": "Before a tool",
  "tool-failure": "After a command failed",
  "subagent-start": "To a subagent",
};

/** @param {string} command */
function copyButton(command) {
  const copy = async () => navigator.clipboard.writeText(command);
  const onclick = () =>
    copy().then(
      () => toast("Copied. Run it in the project's folder."),
      () => toast("The browser did not allow that: select the command instead."),
    );
  return el("button.small", { onclick }, "Copy");
}

/** @param {Json} entry */
function entryCard({ id, session, name, time, branch, group_id: group, handoff, resume, folder }) {
  // Its name is its task already.
  const left = handoff?.replace(/^.*? Left at: /s, "");
  return el(
    "article.card",
    {},
    el("h3", {}, memoryLink(id, name)),
    left && shortened(`handoff-${id}`, left),
    facts(
      moment(time).slice(11),
      groupName(group),
      branch && el("a", { href: address("conversations", { group, branch }) }, branch),
      el("a", { href: address("injected", { session }) }, "What it was told"),
    ),
    el("p.muted", {}, el("code", {}, resume), folder && ` in ${folder} `, copyButton(resume)),
  );
}

/** @param {URLSearchParams} query */
export async function conversations(query) {
  const [form, found] = await Promise.all([
    filters("conversations", query, ["group", "branch", "since", "until"]),
    api(`log?${local(query)}`),
  ]);
  if (!found.conversations.length)
    return [
      form,
      empty("No conversation was found", "Try fewer filters, or bring in those you have:", "pbg ingest sessions"),
    ];
  const days = [...Map.groupBy(/** @type {Json[]} */ (found.conversations), (entry) => day(entry.time))];
  const weekday = (/** @type {string} */ date) =>
    new Date(`${date}T12:00`).toLocaleDateString("en", { weekday: "long" });
  const listed = days.flatMap(([date, own]) => [el("h2.day", {}, `${weekday(date)}, ${date}`), ...own.map(entryCard)]);
  return [form, el("div.stack", {}, listed), showMore("conversations", query, found)];
}

/** @param {Json} listener */
const nameOf = (listener) =>
  listener.name ?? `A running conversation${listener.group_id ? ` in ${listener.group_id}` : ""}`;

/** @param {Json} listener */
const looks = ({ looks: { calls, picks } }) =>
  calls > 0 && `${count(calls, "second look")} with ${count(picks, "pick")}`;

/** @param {Json} line */
function lineRow({ id, text, reason, labels, pinned }) {
  if (labels.includes("not stored")) return [el("p.muted", {}, text), facts(`Because ${reason}`)];
  const mark = !pinned && changeButton(marking([id], [text], !labels.includes("unhelpful")), "button.small");
  return [
    el("p.text", {}, text, tags(labels)),
    el("p.muted", {}, `Because ${reason} · `, memoryLink(id, "Open"), mark),
  ];
}

/** What one hook said at one time. @param {Json[]} lines */
function occasionCard(lines) {
  const { event, time, prompt } = lines[0];
  return el(
    "article.card",
    {},
    facts(el("b", {}, OCCASIONS[event] ?? event), moment(time)),
    prompt && el("blockquote", {}, prompt),
    rows(lines, lineRow),
  );
}

/** @param {URLSearchParams} query */
export async function injected(query) {
  const [form, found] = await Promise.all([filters("injected", query, ["group"]), api(`told?${query}`)]);
  const { chosen, totals } = found;
  // Otherwise the page would turn to whichever conversation is told something next.
  if (chosen && !query.has("session") && location.hash.startsWith("#/injected")) {
    const own = address("injected", { ...Object.fromEntries(query), session: chosen.session });
    history.replaceState(history.state, "", own);
  }
  if (!totals.conversations)
    return [
      form,
      empty(
        "Nothing has been injected yet",
        "Each time a hook tells Claude something, it shows here. To install the hooks:",
        "pbg setup",
      ),
    ];
  /** @param {Json} amounts */
  const size = ({ lines, characters }) => `${count(lines, "line")} in ${count(characters, "character")}`;
  /** @param {Json} listener */
  const listenerRow = (listener) =>
    el(
      "li",
      { ariaCurrent: listener.session === chosen?.session ? "true" : null },
      el(
        "a",
        { href: address("injected", { ...Object.fromEntries(query), session: listener.session }) },
        nameOf(listener),
      ),
      facts(ago(listener.time), size(listener)),
    );
  const occasions = Map.groupBy(/** @type {Json[]} */ (found.told), (line) =>
    [line.time, line.event, line.prompt].join(),
  );
  const lines = chosen
    ? [
        card(
          chosen.id ? memoryLink(chosen.id, nameOf(chosen)) : nameOf(chosen),
          facts(size(chosen), looks(chosen), chosen.session),
        ),
        ...[...occasions.values()].map(occasionCard),
      ]
    : empty("That conversation was told nothing", "Choose another from the list.");
  const listeners = card(
    count(totals.conversations, "conversation"),
    facts(size(totals)),
    el("ul.rows", {}, found.conversations.map(listenerRow)),
    showMore("injected", query, found),
  );
  return [form, el("div.columns", {}, el("div.stack", {}, lines), listeners)];
}

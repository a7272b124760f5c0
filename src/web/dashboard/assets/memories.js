// The pages that show memories: search, one memory, what Claude wrote, stale ones, and conflicts.
import {
  address,
  ago,
  api,
  card,
  changeButton,
  count,
  day,
  el,
  empty,
  facts,
  filters,
  listCard,
  memoryLink,
  showMore,
  source,
  span,
  tags,
} from "./parts.js";

/** @typedef {import("./parts.js").Json} Json */

/** @param {Json} memory @param {HTMLElement} [button] */
const summary = (memory, button) =>
  el(
    "article.card",
    {},
    el("h2", {}, memoryLink(memory.id, memory.name), tags(memory.labels)),
    memory.text !== memory.name &&
      el("p.text.clamped", {}, memory.speaker && el("b", {}, `${memory.speaker}: `), memory.text),
    facts(day(memory.time), memory.group_id, source(memory.source)),
    button,
  );

/** @param {Json[]} results */
const summaries = (results) =>
  el(
    "div.stack",
    {},
    results.map((result) => summary(result)),
  );

/** @param {URLSearchParams} query */
export async function search(query) {
  const [form, { results, next }] = await Promise.all([
    filters("search", query, ["q", "group", "channel", "as_of"]),
    api(`search?${query}`),
  ]);
  const nothing = empty("Nothing was found", "Try other words or fewer filters, or keep a note:", 'pbg remember "…"');
  return [form, results.length ? summaries(results) : nothing, showMore("search", query, next)];
}

/** @param {URLSearchParams} query */
export async function written(query) {
  const [form, { results, next }] = await Promise.all([filters("written", query, ["group"]), api(`written?${query}`)]);
  const nothing = empty(
    "Claude has written nothing yet",
    "What a conversation settles is distilled when it ends, and shows up here.",
  );
  return [
    el("p.muted", {}, "What was distilled from conversations, or saved by Claude itself."),
    form,
    results.length ? summaries(results) : nothing,
    showMore("written", query, next),
  ];
}

/** @param {URLSearchParams} query */
export async function stale(query) {
  const [form, { results, next }] = await Promise.all([filters("stale", query, ["group"]), api(`stale?${query}`)]);
  const nothing = empty("Nothing is stale", "A memory shows up here when git shows that its code has changed.");
  return [form, results.length ? summaries(results) : nothing, showMore("stale", query, next)];
}

export async function conflicts() {
  const found = (await api("conflicts")).conflicts;
  /** @param {Json} memory */
  const side = (memory) =>
    summary(
      memory,
      changeButton({
        label: "This one holds",
        action: "resolve",
        id: memory.id,
        name: memory.name,
        question: "Keep this one, and retire the other?",
        next: address("conflicts"),
      }),
    );
  /** @param {Json} conflict */
  const pair = (conflict) => [
    el(
      "p.muted",
      {},
      conflict.kind === "disputed" ? "A less trusted source claims to replace a memory." : "Two memories disagree.",
    ),
    el("div.pair", {}, side(conflict.standing), side(conflict.claim)),
  ];
  return [
    found.length
      ? el("div.stack", {}, found.flatMap(pair))
      : empty("Nothing to settle", "When two memories contradict each other, you choose between them here."),
  ];
}

/** A long episode is shown, and pinned, a passage at a time. @param {Json} story */
const isLong = (story) => story.passages.length > 3;

/** @param {Json} story @param {string[]} groups */
function actions(story, groups) {
  const { id, name } = story;
  const text = el(
    "label",
    {},
    "What is true now",
    el("textarea", { name: "text", rows: 6, required: true, value: story.text }),
  );
  const target = el("input", { name: "group_id", required: true, autocomplete: "off" });
  target.setAttribute("list", "groups");
  const known = el(
    "datalist",
    { id: "groups" },
    [...new Set(["fleet", ...groups])].map((value) => el("option", { value })),
  );
  const holds = !["superseded", "disputed", "expired", "archived"].includes(story.state);
  const pinnable = holds && !isLong(story) && story.group_id !== "initial_ingest" && story.trust !== "external";
  return el(
    "div.bar",
    {},
    pinnable &&
      changeButton({
        label: "Pin",
        action: "pin",
        id,
        name,
        question: "Show this at the start of every conversation?",
      }),
    !story.more &&
      changeButton({
        label: "Correct",
        action: "correct",
        id,
        name,
        question: "The old text is retired, and stays in the history.",
        field: text,
      }),
    changeButton({
      label: "Move",
      action: "move",
      id,
      name,
      question: "Move its episode to another group",
      field: el("label", {}, "Group", target, known),
    }),
    ["archived", "expired"].includes(story.state) &&
      changeButton({ label: "Restore", action: "restore", id, name, question: "Let this be recalled again?" }),
    changeButton({
      label: "Forget",
      action: "forget",
      id,
      name,
      question: "Forget this, and what was distilled from it, for good?",
      next: address("search"),
    }),
  );
}

/** @param {Json} story */
function body(story) {
  const spoken = isLong(story) || story.passages.some((/** @type {Json} */ passage) => passage.speaker);
  if (!spoken) return card("Text", el("p.text", {}, story.text));
  const turns = listCard("Text", story.passages, (passage) => [
    facts(
      memoryLink(passage.id, passage.speaker ?? passage.id),
      day(passage.time),
      passage.link && source(passage.link),
    ),
    el("p.text", {}, passage.text),
  ]);
  return el("div", {}, turns, story.more > 0 && facts(`${count(story.more, "more passage")}: pbg show ${story.id}`));
}

/** @param {URLSearchParams} query */
export async function memory(query) {
  const [story, { groups }] = await Promise.all([api(`memory?${query}`), api("groups")]);
  const whole = story.id !== story.episode_id && memoryLink(story.episode_id, "the whole episode");
  const main = [
    body(story),
    listCard("Rests on", story.quotes, (one) => [
      el("blockquote", {}, one.quote),
      facts(one.passage && memoryLink(one.passage, "In context"), one.source && source(one.source)),
    ]),
    listCard("History", story.history, (one) => [
      memoryLink(one.id, one.text.slice(0, 300)),
      ...tags(one.labels),
      facts(span(one.time, one.invalid_at)),
    ]),
  ];
  const side = [
    card(
      "Source",
      el("p", {}, source(story.source || "None was given")),
      facts(
        `trust: ${story.trust}`,
        `importance ${story.importance} of 10`,
        `confidence ${story.confidence.toFixed(2)}`,
      ),
    ),
    listCard("About", story.entities, (entity) => [
      el("a", { href: address("graph", { id: entity.id }) }, entity.name),
    ]),
    listCard("Code", story.anchors, (anchor) => [
      anchor.name,
      facts(anchor.commit.slice(0, 10), anchor.drift, anchor.path !== anchor.name && anchor.path),
    ]),
    listCard("Not merged", story.unmerged ? [story.unmerged] : [], (branch) => [branch]),
    listCard("Distilled into", story.distilled, (id) => [memoryLink(id, id)]),
    listCard("Recalled", story.recalled, (one) => [one.hook, facts(ago(one.time), one.session)]),
    listCard("Changes", story.events.slice(-20), (event) => [event.kind, facts(ago(event.time), event.detail)]),
    listCard("Servers", story.deliveries, ([server, state]) => [`${server}: ${state}`]),
  ];
  return [
    el("h1", {}, el("bdi", {}, story.name), tags(story.labels)),
    facts(story.id, day(story.time), story.group_id, story.channel, whole),
    actions(story, groups),
    el("div.columns", {}, el("div.stack", {}, main), el("div.stack", {}, side)),
  ];
}

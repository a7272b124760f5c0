// The page of one memory: its text, where it came from, and what can be done with it.
import { archiving, changeButton, correcting, forgetting, marking, promoting, restoring } from "./changes.js";
import { ago, day, moment, span } from "./dates.js";
import {
  address,
  api,
  card,
  count,
  el,
  facts,
  groupName,
  labelsOf,
  lastList,
  linkOrGone,
  listCard,
  memoryLink,
  PINS,
  source,
  tags,
} from "./parts.js";

/** @typedef {import("./parts.js").Json} Json */
/** @typedef {import("./changes.js").Change} Change */

/** A long episode is shown, and pinned, a passage at a time. @param {Json} story */
const isLong = (story) => story.passages.length > 3 || story.earlier > 0;

/** @param {Json} story */
const isPassage = (story) => story.id !== story.episode_id;

/** @param {Json} passage */
const spoken = (passage) => (passage.speaker ? `${passage.speaker}: ${passage.text}` : passage.text);

/** @param {Json} story @param {string[]} quotes @returns {Change} */
function pinning({ id, pin, group_id: group }, quotes) {
  const own = { request: { id }, quotes };
  if (pin)
    return { ...own, label: "Unpin", action: "unpin", question: "Make this an ordinary memory?", done: "Unpinned." };
  const places = [
    el("option", { value: "" }, "In every project"),
    group !== "fleet" && el("option", { value: group }, `Only in ${group}`),
  ];
  return {
    ...own,
    label: "Pin",
    action: "pin",
    question: "Show this at the start of every conversation?",
    content: el("label", {}, "Where", el("select", { name: "group_id" }, places)),
    done: "Pinned.",
  };
}

/** @param {Json} story @param {string[]} groups @returns {Change} */
function moving(story, groups) {
  const target = el("input", { name: "group_id", required: true, autocomplete: "off" });
  target.setAttribute("list", "groups");
  const known = [...new Set(["fleet", ...groups])].filter((group) => group === groupName(group));
  const list = el(
    "datalist",
    { id: "groups" },
    known.map((value) => el("option", { value })),
  );
  return {
    label: "Move",
    action: "move",
    question: isPassage(story) ? "Move all that this is part of to another group" : "Move this to another group",
    request: { id: story.id },
    quotes: [story.name],
    content: el("label", {}, "Group", target, list),
    done: "Moved.",
  };
}

/** @param {Json} story @param {string[]} groups */
function actions(story, groups) {
  const [ids, isNote] = [[story.id], ["note", "fact"].includes(story.role)];
  const quotes = [isPassage(story) ? spoken(story.passages[0]) : isNote ? story.text : story.name];
  const holds = story.state === "current" && !story.labels.includes("corrected");
  // Many people's words, or a long text, are changed a passage at a time.
  const isOne = isPassage(story) || isNote || (!isLong(story) && !story.passages[0]?.speaker);
  /** @param {Json} reply */
  const follow = (reply) => address("memory", { id: reply.id });
  const neighbour = story.context.find((/** @type {Json} */ one) => one.id !== story.id);
  const afterForgetting = neighbour ? address("memory", { id: story.episode_id, at: neighbour.serial }) : lastList.hash;
  const changes = [
    (story.pin || (holds && isOne && story.trust !== "external")) && pinning(story, quotes),
    isOne && { label: "Correct", prepare: async () => ({ ...(await correcting(ids)), next: follow }) },
    holds && !story.pin && marking(ids, quotes, !story.unhelpful),
    holds && isNote && archiving(ids, quotes),
    ["archived", "expired"].includes(story.state) && restoring(ids, quotes),
    holds && isNote && story.trust !== "external" && promoting(story.id, story.text),
    moving(story, groups),
    { label: "Forget", prepare: async () => ({ ...(await forgetting(ids, quotes)), next: () => afterForgetting }) },
  ];
  return el(
    "div.bar",
    {},
    changes.map((change) => change && changeButton(change)),
  );
}

/** @param {Json[]} passages @param {number} marked the serial of the one that was asked for */
function passageList(passages, marked) {
  /** @param {Json} passage */
  const row = (passage) =>
    el(
      passage.part === "work" ? "li.muted" : "li",
      { ariaCurrent: passage.serial === marked ? "true" : null },
      facts(
        memoryLink(passage.id, passage.speaker ?? `Part ${passage.serial}`),
        moment(passage.time),
        passage.part === "rewound" && "rewound",
        passage.link && source(passage.link),
      ),
      el("p.text", {}, passage.text, passage.corrected && tags(["corrected"])),
    );
  return el("ul.rows.passages", {}, passages.map(row));
}

/** @param {Json} story @param {URLSearchParams} query */
function body(story, query) {
  const { episode_id: id, earlier, more, part } = story;
  if (story.context.length > 1) {
    const { serial } = story.passages[0];
    const whole = el("a", { href: address("memory", { id, at: serial }) }, "Read all of it");
    return card("In context", passageList(story.context, serial), el("p.more", {}, whole));
  }
  if (!isLong(story) && !story.passages[0]?.speaker) return card("Text", el("p.text", {}, story.text));
  /** @param {number} amount @param {string} noun @param {number} from */
  const other = (amount, noun, from) =>
    amount > 0 && el("p.more", {}, el("a", { href: address("memory", { id, from }) }, count(amount, noun)));
  return card(
    "Text",
    other(earlier, "earlier passage", Math.max(earlier - part, 0)),
    passageList(story.passages, Number(query.get("at"))),
    other(more, "later passage", earlier + part),
  );
}

/** @param {URLSearchParams} query */
export async function memory(query) {
  const [story, { groups }] = await Promise.all([api(`memory?${query}`), api("groups")]);
  const main = [
    body(story, query),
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
      el("a", { href: address("graph", { id: entity.name, group: entity.group_id }) }, entity.name),
    ]),
    listCard("Code", story.anchors, (anchor) => [
      anchor.name,
      facts(anchor.commit.slice(0, 10), anchor.drift, anchor.path !== anchor.name && anchor.path),
    ]),
    listCard("Not merged", story.unmerged ? [story.unmerged] : [], (branch) => [branch]),
    listCard("Distilled into", story.distilled_into, (one) => [linkOrGone(one.id, one.name)]),
    listCard("Recalled", story.recalled, (one) => [
      el("a", { href: address("injected", { session: one.session }) }, one.name ?? "A conversation that is not stored"),
      facts(ago(one.time), one.hook),
    ]),
    listCard("Changes", story.events.slice(-20), (event) => [
      event.kind,
      facts(ago(event.time), event.detail !== story.id && groupName(event.detail)),
    ]),
    listCard("Servers", story.deliveries, ([server, state]) => [`${server}: ${state}`]),
  ];
  const time = isPassage(story) ? story.passages[0].time : story.time;
  return [
    el("p.muted", {}, el("a", { href: lastList.hash }, `← ${lastList.title}`)),
    el("h1", {}, el("bdi", {}, story.name), tags(labelsOf({ ...story, pinned: story.pin }))),
    facts(
      story.id,
      day(time),
      groupName(story.group_id),
      story.channel,
      story.category,
      story.id === story.episode_id ? story.branch : (story.passages[0]?.branch ?? story.branch),
      story.pin && story.pin.group_id !== PINS && `pinned only in ${story.pin.group_id}`,
    ),
    actions(story, groups),
    el("div.columns", {}, el("div.stack", {}, main), el("div.stack", {}, side)),
  ];
}

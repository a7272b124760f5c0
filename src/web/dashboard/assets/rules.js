// The rules of a project: those in force, those that wait for a yes, and what the user keeps repeating.
import { changeButton, lines } from "./changes.js";
import { day } from "./dates.js";
import { filters } from "./filters.js";
import { api, count, el, empty, facts, groupName, listCard, memoryLink } from "./parts.js";

/** @typedef {import("./parts.js").Json} Json */
/** @typedef {import("./parts.js").Child} Child */

const NO_SANDBOX = "A guard reads commands as they are written. It is no sandbox: a script or an alias gets past it.";

/** @param {Json} rule */
const guardOf = ({ action, commands, paths, in_place_of: old }) =>
  action &&
  `${action === "deny" ? "Refuses" : "Asks before"} ${[...commands, ...paths.map((/** @type {string} */ glob) => `writing ${glob}`)].join(", ")}${old ? `, and ends the guard which ${old}` : ""}`;

/** @param {Json} one */
const quote = (one) => el("blockquote.muted", {}, one.text, " ", memoryLink(one.id, day(one.time)));

/** @param {Json} rule @returns {Child[]} */
function rehearsal(rule) {
  const past = rule.would_have_fired;
  if (!past) return [el("p", {}, "It has no guard, and is only told.")];
  const where = past.times ? `at least ${count(past.times, "time")}` : "nowhere";
  return [
    el("p", {}, `${guardOf(rule)}. In the stored history it would have stepped in ${where}.`),
    ...past.examples.map(quote),
    el("p.muted", {}, NO_SANDBOX),
  ];
}

/** @param {string} group_id */
const addButton = (group_id) =>
  changeButton({
    label: "Add a rule",
    action: "rule-add",
    question: "What is Claude always to do, or never?",
    done: "The rule holds.",
    request: { group_id },
    quotes: [],
    content: [
      el("label", {}, "The rule", el("textarea", { name: "text", rows: 2, required: true })),
      el(
        "label",
        {},
        "Commands, one to a line",
        el("textarea", { name: "commands", rows: 2, placeholder: "git push" }),
      ),
      el(
        "label",
        {},
        "Paths, one to a line",
        el("textarea", { name: "paths", rows: 2, placeholder: "db/migrations/**" }),
      ),
      el("label", {}, "There", el("select", { name: "action" }, el("option", {}, "ask"), el("option", {}, "deny"))),
    ],
    read: (given) => ({
      text: given.text,
      commands: lines(given.commands),
      paths: lines(given.paths),
      deny: given.action === "deny",
    }),
    preview: { action: "rule-preview", show: rehearsal },
  });

/** @param {URLSearchParams} query */
export async function rules(query) {
  const { group_id, rules: own, proposed, suggestions } = await api(`rules?${query}`);
  /** @param {Json} one @param {string} label @param {string} question @param {Json} [more] */
  const change = (one, label, question, more = {}) => ({
    label,
    question,
    action: `rule-${label.toLowerCase()}`,
    done: "Done.",
    request: { group_id, id: one.id },
    quotes: [one.text],
    ...more,
  });
  /** @param {Json} one */
  const dismiss = (one) => changeButton(change(one, "Dismiss", "Turn this down for good?"));
  /** @param {Json} rule */
  const inForce = (rule) => [
    memoryLink(rule.id, rule.text),
    facts(groupName(rule.group_id), guardOf(rule), rule.action && `stepped in ${count(rule.fired, "time")}`),
    rule.action && changeButton(change(rule, "Lift", "Take the guard off, and keep the rule?")),
  ];
  /** @param {Json} rule */
  async function accepting(rule) {
    const { result } = await api("rule-preview", { group_id, id: rule.id });
    const request = {
      group_id,
      id: rule.id,
      commands: result.commands,
      paths: result.paths,
      deny: result.action === "deny",
    };
    return change(result, "Accept", "Make this your own rule?", { request, content: rehearsal(result) });
  }
  /** @param {Json} rule */
  const waiting = (rule) => [
    memoryLink(rule.id, rule.text),
    facts(groupName(rule.group_id), guardOf(rule)),
    el("div.bar", {}, changeButton({ label: "Accept", prepare: () => accepting(rule) }), dismiss(rule)),
  ];
  /** @param {Json} one */
  function suggested(one) {
    const content = el("textarea", { name: "text", ariaLabel: "The rule", rows: 3, required: true, value: one.text });
    return [
      el("p.text", {}, one.text),
      facts(`In ${count(one.conversations, "conversation")}`),
      ...one.quotes.slice(0, 3).map(quote),
      el(
        "div.bar",
        {},
        changeButton(change(one, "Accept", "Make this a rule?", { quotes: [], content })),
        dismiss(one),
      ),
    ];
  }
  const cards = [
    listCard("In force", own, inForce),
    listCard("You keep repeating", suggestions, suggested),
    listCard("Not confirmed", proposed, waiting),
  ].filter(Boolean);
  const askModel = change({}, "Suggest", "Have the model look for what you keep repeating? That is one call.", {
    quotes: [],
  });
  return [
    await filters("rules", new URLSearchParams({ group: group_id }), ["group"]),
    el("div.bar", {}, addButton(group_id), changeButton(askModel)),
    cards.length ? el("div.stack", {}, cards) : empty("There are no rules yet", NO_SANDBOX),
  ];
}

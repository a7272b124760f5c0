// What waits, what fails, and what it costs.
import { ago, moment } from "./dates.js";
import { api, card, count, el, empty, facts, figures, listCard, number, rows, share } from "./parts.js";

/** @typedef {import("./parts.js").Json} Json */

/** What is going wrong now, each with the command that helps. @param {Json} status */
function problems(status) {
  /** @param {Json[]} jobs @param {string} state @param {string} command */
  const ofJobs = (jobs, state, command) =>
    [...Map.groupBy(jobs, (job) => job.error ?? "it failed")].map(([cause, alike]) => ({
      title: `Distilling ${state}: ${count(alike.length, "job")}`,
      cause,
      tried: alike.at(-1)?.tried,
      command,
    }));
  const { today, daily_calls: calls, daily_tokens: tokens } = status.llm;
  const isCapped = status.pending_jobs > status.parked_jobs.length && (today.calls >= calls || today.tokens >= tokens);
  const cap = {
    title: "Distilling waits for tomorrow",
    cause: "Today's cap is reached. To go on now, raise daily_calls or daily_tokens under [llm].",
    command: "pbg sync",
  };
  return [
    ...(isCapped ? [cap] : []),
    ...(status.pairing?.problems ?? []).map((/** @type {string} */ cause) => ({
      title: "Pairing fails",
      cause,
      command: "pbg sync",
    })),
    ...status.failing_servers.map((/** @type {Json} */ { url, failures, tried }) => ({
      title: `Delivery to ${url} fails`,
      cause: `${count(failures, "attempt")} in a row failed. Nothing is lost: pbg tries again.`,
      tried,
      command: "pbg sync",
    })),
    ...(status.llm.problem
      ? [{ title: "Distilling cannot start", cause: status.llm.problem, command: "pbg doctor" }]
      : []),
    ...ofJobs(status.failing_jobs, "fails, and will be tried again", "pbg sync"),
    ...ofJobs(status.parked_jobs, "is parked", "pbg sync --retry"),
  ];
}

/** @param {Json} problem */
const problemRow = ({ title, cause, tried, command }) => [
  el("b", {}, title),
  el("p", {}, cause),
  facts(tried && `last tried ${ago(tried)}`, el("span", {}, "run ", el("code", {}, command))),
];

/** A line of a log begins with its time. @param {string} line */
const dated = (line) => line.replace(/^\d{4}-\d\d-\d\dT[\d:]+Z/, moment);

/** @param {Json} pairing */
const pairingCard = ({ target, exchanged, machines, notices }) =>
  card(
    "Paired machines",
    facts(target, exchanged ? `last exchange ${ago(exchanged)}` : "no exchange yet"),
    rows(machines, ({ name, heard }) => [el("b", {}, name), facts(`last heard ${ago(heard)}`)]),
    notices.map((/** @type {string} */ notice) => el("p.warning", {}, notice)),
  );

export async function health() {
  const { status, runs, failures } = await api("health");
  const { llm, second_look: looks } = status;
  /** @param {string} name @param {number} used @param {number} cap */
  const spent = (name, used, cap) => share(name, `${number(used)} of ${number(cap)}`, used / Math.max(cap, 1));
  const cards = [
    card(
      "Queue",
      figures([
        ["jobs", status.pending_jobs],
        ["parked", status.parked_jobs.length],
        ["to embed", status.unembedded],
      ]),
      facts(
        `Search: ${status.embedder ?? "keywords only"}`,
        status.paused.length > 0 && `paused: ${status.paused.join(", ")}`,
      ),
    ),
    card(
      "Delivery",
      figures([
        ["undelivered", status.undelivered],
        ["unconfirmed", status.unconfirmed],
        ["to remove", status.pending_removals],
      ]),
      facts(status.graphiti_url ?? "No Graphiti server is set."),
    ),
    status.pairing && pairingCard(status.pairing),
    card(
      "Told to Claude in 7 days",
      figures([
        ["conversations", status.told.conversations],
        ["characters", status.told.characters],
      ]),
      facts(`You had to repeat what it held ${count(status.misses, "time")} in 30 days`),
      spent(
        "Each, of its budget",
        Math.round(status.told.characters / Math.max(status.told.conversations, 1)),
        status.told.budget,
      ),
    ),
    card(
      "Second looks in 7 days",
      figures([
        ["calls", looks.week.calls],
        ["picks", looks.week.picks],
        ["failed", looks.week.failed],
      ]),
      looks.on ? spent("Calls today", looks.today.calls, looks.daily_calls) : facts("The second look is off."),
    ),
    card(
      "Model spend today",
      facts(`Provider: ${llm.provider}`, "days are in UTC"),
      spent("Calls", llm.today.calls, llm.daily_calls),
      spent("Tokens", llm.today.tokens, llm.daily_tokens),
      llm.ledger.map((/** @type {Json} */ one) =>
        facts(one.date, count(one.calls, "call"), count(one.tokens, "token")),
      ),
    ),
  ];
  const wrong = problems(status);
  return [
    el(
      "div.stack",
      {},
      wrong.length > 0 && el("section.card.problems", {}, el("h2", {}, "Needs attention"), rows(wrong, problemRow)),
      el("div.cards", {}, cards),
      listCard("Failures in the last week", failures, (line) => [el("pre", {}, dated(line))]),
      listCard("Scheduled runs", runs, (run) => [
        el("b", {}, run.task),
        el("pre", {}, run.log.map(dated).join("\n")),
      ]) || empty("No scheduled run yet", "To keep tickets, mail and conversations current:", "pbg automate"),
    ),
  ];
}

// The pages that show what pbg is doing: the overview, what hooks injected, and health.
import {
  address,
  ago,
  api,
  card,
  count,
  el,
  empty,
  facts,
  figures,
  listCard,
  memoryLink,
  number,
  rows,
  share,
} from "./parts.js";

/** @typedef {import("./parts.js").Json} Json */

/** @param {Json[]} items @param {string} field */
const sum = (items, field) => items.reduce((total, item) => total + item[field], 0);

/** @param {string} id @param {string | null} name */
const linkOrGone = (id, name) =>
  name === null ? el("span.muted", {}, `${id}, no longer stored`) : memoryLink(id, name);

/** @param {[string, Json[]]} entry */
function groupCard([group, counts]) {
  const total = sum(counts, "episodes");
  const latest = counts
    .map((one) => one.latest)
    .sort()
    .at(-1);
  /** @param {Json} one */
  const channel = (one) =>
    share(
      el("a", { href: address("search", { group, channel: one.channel }) }, one.channel),
      number(one.episodes),
      one.episodes / total,
    );
  return card(
    el("a", { href: address("search", { group }) }, group === "initial_ingest" ? "initial_ingest (pins)" : group),
    figures([
      ["total", total],
      ["last hour", sum(counts, "last_hour")],
      ["last day", sum(counts, "last_day")],
    ]),
    facts(`Latest write: ${ago(latest)}`),
    counts.toSorted((a, b) => b.episodes - a.episodes).map(channel),
  );
}

export async function overview() {
  const { counts, feed } = await api("overview");
  if (!counts.length)
    return [empty("Nothing is stored yet", "Talk to Claude Code, or bring in what you have:", "pbg ingest sessions")];
  const groups = [...Map.groupBy(/** @type {Json[]} */ (counts), (one) => one.group_id)].sort(
    (a, b) => sum(b[1], "episodes") - sum(a[1], "episodes"),
  );
  const activity = listCard("Recent activity", feed, ({ event, name }) => [
    linkOrGone(event.subject, name),
    facts(event.kind, event.group_id, ago(event.time)),
  ]);
  return [el("div.columns", {}, el("div.cards", {}, groups.map(groupCard)), activity)];
}

export async function injected() {
  /** @type {Json[]} */
  const injections = (await api("injections")).injections;
  if (!injections.length)
    return [
      empty(
        "Nothing has been injected yet",
        "Each time a hook tells Claude something, it shows here. To install the hooks:",
        "pbg setup",
      ),
    ];
  /** @param {Json} one */
  const row = (one) => [
    facts(one.hook, ago(one.time), count(one.characters, "character")),
    ...one.memories.map((/** @type {Json} */ memory) => el("p", {}, "· ", linkOrGone(memory.id, memory.name))),
  ];
  /** @param {[string, Json[]]} entry @param {number} at */
  const conversation = ([session, own], at) =>
    el(
      "details.card",
      { open: at === 0 },
      el(
        "summary",
        {},
        el("b", {}, session),
        el(
          "span.muted",
          {},
          ` · ${ago(own[0].time)} · ${count(sum(own, "characters"), "character")} in ${count(own.length, "injection")}`,
        ),
      ),
      rows(own, row),
    );
  return [el("div.stack", {}, [...Map.groupBy(injections, (one) => one.session)].map(conversation))];
}

export async function health() {
  const { status, runs, failures } = await api("health");
  const { llm } = status;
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
      facts(status.graphiti_url ?? "No Graphiti server is set, so the memory stays here."),
    ),
    card(
      "Told to Claude in 7 days",
      figures([
        ["conversations", status.told.conversations],
        ["characters", status.told.characters],
      ]),
      spent(
        "Each, of its budget",
        Math.round(status.told.characters / Math.max(status.told.conversations, 1)),
        status.told.budget,
      ),
    ),
    card(
      `Model spend today (${llm.provider})`,
      spent("Calls", llm.today.calls, llm.daily_calls),
      spent("Tokens", llm.today.tokens, llm.daily_tokens),
      llm.ledger.map((/** @type {Json} */ one) =>
        facts(one.date, count(one.calls, "call"), count(one.tokens, "token")),
      ),
    ),
  ];
  return [
    el(
      "div.stack",
      {},
      el("div.cards", {}, cards),
      listCard("Parked jobs (pbg sync --retry)", status.parked_jobs, (job) => [
        `Job ${job.number}: ${job.error ?? "it failed"}`,
      ]),
      listCard("Failures in the last week", failures, (line) => [el("pre", {}, line)]),
      listCard("Scheduled runs", runs, (run) => [el("b", {}, run.task), el("pre", {}, run.log.join("\n"))]) ||
        empty("No scheduled run yet", "To keep tickets, mail and conversations current:", "pbg automate"),
    ),
  ];
}

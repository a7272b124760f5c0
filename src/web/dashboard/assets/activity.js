// The overview: what each group holds, and what has happened lately.
import { ago } from "./dates.js";
import {
  address,
  api,
  card,
  el,
  empty,
  facts,
  figures,
  groupName,
  linkOrGone,
  listCard,
  number,
  share,
} from "./parts.js";

/** @typedef {import("./parts.js").Json} Json */

/** @param {Json[]} items @param {string} field */
const sum = (items, field) => items.reduce((total, item) => total + item[field], 0);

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
    el("a", { href: address("brief", { group }) }, groupName(group)),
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
  const activity = listCard("Recent activity", feed, ({ event, name, is_of_a_part: isOfAPart }) => [
    isOfAPart && "A passage of ",
    event.subject ? linkOrGone(event.subject, name) : "Capturing",
    facts(event.kind, groupName(event.group_id), ago(event.time)),
  ]);
  return [el("div.columns", {}, el("div.cards", {}, groups.map(groupCard)), activity)];
}

// Signs in, and draws the page that the address names.
import { overview } from "./activity.js";
import { brief } from "./brief.js";
import { graph, timeline } from "./graph.js";
import { health } from "./health.js";
import { conversations, injected } from "./history.js";
import { conflicts, search, stale, written } from "./memories.js";
import { address, api, card, el, empty, lastList, toast, Unauthorized } from "./parts.js";
import { review } from "./review.js";
import { rules } from "./rules.js";
import { memory } from "./story.js";

const REFRESH_MS = 3000;

/** Even if the store is unchanged, "5 min ago" is not. */
const STALE_MS = 60000;

/**
 * An open page follows the store. Health follows files too, and a picture stays as it was arranged.
 * @type {Record<string, {title: string, draw: (query: URLSearchParams) => Promise<any[]>, refresh?: "always" | "never"}>}
 */
const PAGES = {
  "": { title: "Overview", draw: overview },
  brief: { title: "Brief", draw: brief },
  rules: { title: "Rules", draw: rules },
  search: { title: "Search", draw: search },
  conversations: { title: "Conversations", draw: conversations },
  injected: { title: "Injected", draw: injected },
  review: { title: "Review", draw: review },
  written: { title: "By Claude", draw: written },
  graph: { title: "Graph", draw: graph, refresh: "never" },
  timeline: { title: "Timeline", draw: timeline },
  stale: { title: "Stale", draw: stale },
  conflicts: { title: "Conflicts", draw: conflicts },
  health: { title: "Health", draw: health, refresh: "always" },
  memory: { title: "", draw: memory },
};

const main = /** @type {HTMLElement} */ (document.querySelector("main"));
const nav = /** @type {HTMLElement} */ (document.querySelector("nav"));
let turn = 0;
/** A tab has its own storage, so a new one asks the open ones for the token. */
const tabs = new BroadcastChannel("token");
/** How far each address was scrolled, for Back and for a list that grows. @type {Map<string, number>} */
const scrolled = new Map();
const place = () => location.hash.replace(/[?&]limit=\d+/, "").replace(/\?$/, "");
let shown = "";
/** The place of the last list, to which a memory's page returns. */
let listed = "";
let wasMemory = false;

/** Takes the token out of the address, so that it stays out of the history. */
async function signIn() {
  const given = new URLSearchParams(location.hash.slice(1));
  if (!given.has("token") && !given.has("ticket")) return;
  history.replaceState(null, "", "#/");
  const traded = async () => (await (await fetch(`ticket?${given.get("ticket")}`, { method: "POST" })).json()).token;
  sessionStorage.setItem("token", given.get("token") ?? (await traded()));
}

function tokenForm() {
  const refused = sessionStorage.getItem("token") !== null;
  const token = el("input", { type: "password", required: true, pattern: "\\s*[!-~]+\\s*" });
  const form = el("form.bar", {}, el("label.wide", {}, "Token", token), el("button.primary", {}, "Open"));
  form.onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    sessionStorage.setItem("token", token.value.trim());
    show();
  };
  return card(
    "This page needs the token",
    el(
      "p",
      {},
      "Run ",
      el("code", {}, "pbg dashboard"),
      " for a link that has it, or paste it from the file token in pbg's home.",
    ),
    form,
    refused && el("p.muted", { role: "alert" }, "That token was refused, or that link was used already."),
  );
}

/** Draws the page that the address names, and notes the version of the store that it shows. */
async function draw() {
  const [name, query] = location.hash.replace(/^#\/?/, "").split("?");
  const page = Object.hasOwn(PAGES, name) ? PAGES[name] : PAGES[""];
  const drawn = { page, version: "", at: Date.now(), signedIn: true };
  let content;
  try {
    const { version } = await api("version");
    content = await page.draw(new URLSearchParams(query));
    drawn.version = version;
  } catch (error) {
    drawn.signedIn = !(error instanceof Unauthorized);
    content = drawn.signedIn ? empty("This could not be shown", /** @type {Error} */ (error).message) : tokenForm();
  }
  return { ...drawn, content: el("div", {}, page.title && el("h1", {}, page.title), content) };
}

async function show() {
  const own = ++turn;
  scrolled.set(shown, scrollY);
  await signIn();
  const drawn = await draw();
  if (own !== turn) return;
  const { page, content } = drawn;
  const field = main.contains(document.activeElement) && document.activeElement?.getAttribute("name");
  main.replaceChildren(content);
  document.title = `${page.title || "Memory"} · pbg`;
  for (const link of nav.children) link.ariaCurrent = link.textContent === page.title ? "page" : null;
  if (page.title) Object.assign(lastList, { hash: location.hash || address(""), title: page.title });
  sessionStorage.setItem("list", JSON.stringify(lastList));
  // Focus returns to the same field, so that the keyboard keeps its place.
  const same = field ? main.querySelector(`form [name="${CSS.escape(field)}"]`) : null;
  /** @type {HTMLElement} */ (same ?? main.querySelector("[name=q], [type=password]") ?? main).focus({
    preventScroll: true,
  });
  // Only an entry of the history that has been shown before has a state.
  const stays = history.state !== null || shown === place() || (wasMemory && place() === listed);
  history.replaceState(history.state ?? {}, "");
  [shown, wasMemory, listed] = [place(), !page.title, page.title ? place() : listed];
  scrollTo(0, stays ? (scrolled.get(shown) ?? 0) : 0);
  const asked = stays ? null : main.querySelector(".passages > [aria-current]");
  if (asked && asked.getBoundingClientRect().top > innerHeight - 100) asked.scrollIntoView({ block: "center" });
  follow(own, drawn);
}

/** Keeps the page up to date until another is shown. @param {number} own @param {Awaited<ReturnType<typeof draw>>} drawn */
async function follow(own, drawn) {
  const isBusy = () => document.hidden || document.querySelector("dialog") || getSelection()?.toString();
  for (let last = drawn; last.signedIn && last.page.refresh !== "never"; ) {
    await new Promise((resolve) => setTimeout(resolve, REFRESH_MS));
    if (own !== turn) return;
    if (isBusy()) continue;
    const isDue = last.page.refresh === "always" || Date.now() - last.at > STALE_MS;
    if (!isDue && (await api("version").catch(() => null))?.version === last.version) continue;
    const fresh = await draw();
    if (own !== turn) return;
    // What could not be fetched has no version. The page stays as it is through an outage.
    if (fresh.signedIn && !fresh.version && last.version) {
      toast("pbg does not answer, so this page may be out of date.");
      continue;
    }
    if (isBusy()) continue;
    renew(fresh.content);
    last = fresh;
  }
}

/** Puts in what has changed, and leaves what the reader has typed, ticked, opened or focused. @param {HTMLElement} fresh */
function renew(fresh) {
  const old = /** @type {HTMLElement} */ (main.firstElementChild);
  const kept = old.querySelector(":scope > form");
  const twin = kept && fresh.querySelector(":scope > form");
  /** @param {Element} element */
  const key = (element) => element.id || element.getAttribute("href") || element.tagName + element.textContent;
  const focused = document.activeElement && old.contains(document.activeElement) && key(document.activeElement);
  const marked = new Set([...old.querySelectorAll("details[open], [type=checkbox]:checked")].map(key));
  for (const one of fresh.querySelectorAll("details")) one.open = marked.has(key(one));
  for (const one of fresh.querySelectorAll("input")) {
    if (!marked.has(key(one))) continue;
    one.checked = true;
    one.dispatchEvent(new Event("change", { bubbles: true }));
  }
  if (fresh.isEqualNode(old)) return;
  const parts = [...fresh.children];
  if (kept && twin) {
    for (const part of [...old.children]) if (part !== kept) part.remove();
    kept.before(...parts.slice(0, parts.indexOf(twin)));
    kept.after(...parts.slice(parts.indexOf(twin) + 1));
  } else old.replaceChildren(...parts);
  if (old.contains(document.activeElement)) return;
  const same = [...old.querySelectorAll("a, input, button, summary")].find((other) => key(other) === focused);
  /** @type {HTMLElement | undefined} */ (same)?.focus({ preventScroll: true });
}

nav.append(
  ...Object.entries(PAGES)
    .filter(([, page]) => page.title)
    .map(([name, page]) => el("a", { href: address(name) }, page.title)),
);
document.querySelector(".skip")?.addEventListener("click", () => main.focus());
addEventListener("hashchange", () => show());
addEventListener("keydown", (event) => {
  if (event.key !== "/" || /** @type {Element} */ (event.target).closest("input, textarea, select, dialog")) return;
  event.preventDefault();
  const field = /** @type {HTMLElement | null} */ (main.querySelector("[name=q]"));
  if (field) field.focus();
  else location.hash = address("search");
});
tabs.onmessage = (/** @type {MessageEvent} */ { data }) => {
  const token = sessionStorage.getItem("token");
  if (data === null && token) tabs.postMessage(token);
  if (data === null || token) return;
  sessionStorage.setItem("token", data);
  show();
};
if (!sessionStorage.getItem("token") && !/token=|ticket=/.test(location.hash)) tabs.postMessage(null);
history.scrollRestoration = "manual";
show();

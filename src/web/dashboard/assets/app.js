// Signs in, and draws the page that the address names.
import { health, injected, overview } from "./activity.js";
import { graph, timeline } from "./graph.js";
import { conflicts, memory, search, stale, written } from "./memories.js";
import { address, card, el, empty, Unauthorized } from "./parts.js";

const REFRESH_MS = 3000;

/** @type {Record<string, {title: string, draw: (query: URLSearchParams) => Promise<any[]>, live?: boolean}>} */
const PAGES = {
  "": { title: "Overview", draw: overview, live: true },
  search: { title: "Search", draw: search },
  graph: { title: "Graph", draw: graph },
  timeline: { title: "Timeline", draw: timeline },
  injected: { title: "Injected", draw: injected },
  written: { title: "By Claude", draw: written },
  stale: { title: "Stale", draw: stale },
  conflicts: { title: "Conflicts", draw: conflicts },
  health: { title: "Health", draw: health, live: true },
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

/** @param {boolean} [refreshing] the page is open already, and changes only if its content has */
async function show(refreshing = false) {
  const own = ++turn;
  if (!refreshing) scrolled.set(shown, scrollY);
  await signIn();
  const [name, query] = location.hash.replace(/^#\/?/, "").split("?");
  const page = Object.hasOwn(PAGES, name) ? PAGES[name] : PAGES[""];
  let { live } = page;
  const content = await page.draw(new URLSearchParams(query)).catch((error) => {
    live &&= !(error instanceof Unauthorized);
    return [error instanceof Unauthorized ? tokenForm() : empty("This could not be shown", error.message)];
  });
  if (own !== turn) return;
  if (live) setTimeout(() => refresh(own), REFRESH_MS);
  const fresh = el("div", {}, page.title && el("h1", {}, page.title), content);
  if (refreshing && fresh.textContent === main.textContent) return;
  const focused = main.contains(document.activeElement) ? document.activeElement : null;
  main.replaceChildren(fresh);
  // Focus returns to the same link or field, so that the keyboard keeps its place.
  /** @param {Element} element */
  const identity = (element) => element.getAttribute(refreshing ? "href" : "name");
  const same = [...main.querySelectorAll("a, input, select")].find(
    (other) => focused && identity(focused) && identity(other) === identity(focused),
  );
  if (refreshing) return void (/** @type {HTMLElement | undefined} */ (same)?.focus());
  document.title = `${page.title || "Memory"} · pbg`;
  for (const link of nav.children) link.ariaCurrent = link.textContent === page.title ? "page" : null;
  /** @type {HTMLElement} */ (same ?? main.querySelector("[name=q], [type=password]") ?? main).focus({
    preventScroll: true,
  });
  // Only an entry of the history that has been shown before has a state.
  const stays = history.state !== null || shown === place();
  history.replaceState({}, "");
  shown = place();
  scrollTo(0, stays ? (scrolled.get(shown) ?? 0) : 0);
}

/** @param {number} own */
function refresh(own) {
  if (own !== turn) return;
  if (document.hidden) setTimeout(() => refresh(own), REFRESH_MS);
  else show(true);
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

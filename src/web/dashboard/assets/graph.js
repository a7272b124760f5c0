// The entity graph as a picture, and the timeline of what was true when.
import { day, local, span } from "./dates.js";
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
  number,
  rows,
  showMore,
  tags,
  toast,
  track,
  Unauthorized,
} from "./parts.js";

/** @typedef {import("./parts.js").Json} Json */

const COLOURS = /** @type {Record<string, string>} */ ({
  Decision: "#0d9488",
  Incident: "#e5484d",
  Vendor: "#8e6bd8",
  Person: "#e08a1e",
  Client: "#2f81d8",
  Component: "#64748b",
  Procedure: "#65a30d",
});

/** In pixels. */
const NODE_LABEL = 13;

/** With more edges than this, their labels would hide the picture. */
const MOST_LABELLED = 40;

/** The library is large, so only this page loads it. @returns {Promise<any>} */
const library = () =>
  new Promise((resolve, reject) => {
    const loaded = () => Reflect.get(window, "cytoscape");
    if (loaded()) resolve(loaded());
    else
      document.head.append(
        el("script", { src: "vendor/cytoscape.min.js", onload: () => resolve(loaded()), onerror: reject }),
      );
  });

/** @param {Json} fact */
const dated = (fact) => [
  memoryLink(fact.memory_id, fact.text.slice(0, 300)),
  ...tags(fact.labels),
  facts(span(fact.valid_at, fact.invalid_at)),
];

/** A mistyped name leaves the form in place. @param {Error} error @returns {Json} */
function missing(error) {
  if (error instanceof Unauthorized) throw error;
  return { problem: empty("Nothing was found", error.message) };
}

/** The other entities whose names hold what was typed. @param {string} page @param {URLSearchParams} query @param {Json} found */
function otherMatches(page, query, { matches = [] }) {
  /** @param {Json} entity */
  const link = ({ name, group_id: group }) =>
    el("a", { href: address(page, { id: name, group, as_of: query.get("as_of") ?? "" }) }, name);
  return matches.length > 0 && facts("Other matches", ...matches.map(link));
}

function style() {
  /** @param {string} name */
  const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(name);
  const label = {
    label: "data(label)",
    "text-background-color": colour("--card"),
    "text-background-opacity": 0.9,
    "text-background-padding": 1,
  };
  const node = {
    ...label,
    "background-color": "data(colour)",
    color: colour("--text"),
    "font-size": NODE_LABEL,
    "text-valign": "bottom",
    "text-margin-y": 4,
    width: 22,
    height: 22,
  };
  const line = {
    width: 1.2,
    "curve-style": "bezier",
    "line-color": colour("--muted"),
    "target-arrow-color": colour("--muted"),
    "target-arrow-shape": "triangle",
  };
  return [
    { selector: "node", style: node },
    { selector: "node:selected", style: { "border-width": 3, "border-color": colour("--text") } },
    {
      selector: "edge",
      style: { ...label, ...line, color: colour("--muted"), "font-size": 10, "text-rotation": "autorotate" },
    },
    { selector: "edge.crowded", style: { label: "", opacity: 0.4 } },
  ];
}

/** @param {URLSearchParams} query */
export async function graph(query) {
  const [form, first, cytoscape] = await Promise.all([
    filters("graph", query, ["id", "group", "as_of"]),
    api(`graph?${local(query)}`).catch(missing),
    library(),
  ]);
  if (first.problem) return [form, first.problem];
  if (!first.nodes.length && first.total) return [form, empty("Nothing was known yet", "Choose a later day.")];
  if (!first.nodes.length)
    return [
      form,
      empty("No entities yet", "They come from distilled conversations. For ingested sources, run:", "pbg extract"),
    ];
  const canvas = el("div.card.canvas", {
    role: "img",
    ariaLabel: "The entity graph. The buttons beside it do the same as its nodes.",
  });
  const chips = el("div.chips");
  const details = el(
    "div.beside",
    { ariaLive: "polite" },
    card("Details", el("p.muted", {}, "Choose an entity to add its neighbours and read what is known of it.")),
  );
  const shown = el("p.muted");
  const picture = cytoscape({ style: style(), minZoom: 0.1, maxZoom: 1.4 });
  /** The entities that were chosen, in order. The history keeps them for Back. @type {string[]} */
  let chosen = history.state?.chosen ?? (query.get("id") ? [first.nodes[0].id] : []);

  /** @param {Json} found */
  function add({ nodes, edges }) {
    /** @param {Json} item */
    const isNew = (item) => picture.getElementById(item.id).empty();
    const [newNodes, newEdges] = [nodes.filter(isNew), edges.filter(isNew)];
    for (const { id, name: bare, type, group_id: group } of newNodes) {
      const hasTwin = [...first.nodes, ...nodes].some((other) => other.name === bare && other.id !== id);
      const name = hasTwin ? `${bare} (${groupName(group)})` : bare;
      picture.add({ data: { id, label: name, colour: COLOURS[type] ?? "#b0855a" } });
      chips.append(el("button", { value: id, onclick: () => choose(id) }, name));
    }
    for (const { id, source, target, relation } of newEdges) {
      picture.add({ data: { id, source, target, label: relation.toLowerCase().replaceAll("_", " ") } });
    }
    picture.edges().toggleClass("crowded", picture.edges().length > MOST_LABELLED);
    shown.textContent = `Showing ${number(picture.nodes().length)} of ${number(first.total)}.`;
    return newNodes.length > 0;
  }

  function arrange() {
    picture.layout({ name: "circle" }).run();
    const spacing = { padding: 40, idealEdgeLength: 110, nodeRepulsion: 20000, componentSpacing: 70 };
    picture.layout({ name: "cose", animate: false, nodeDimensionsIncludeLabels: true, ...spacing }).run();
  }

  // Labels keep their size on the screen while the picture shrinks to fit.
  picture.on("zoom", () => picture.nodes().style("font-size", NODE_LABEL / Math.min(1, Math.max(picture.zoom(), 0.4))));

  /** @param {string} page @param {string} id */
  const about = (page, id) => api(`${page}?${local(new URLSearchParams({ id, as_of: query.get("as_of") ?? "" }))}`);

  /** @param {Json} entity @param {boolean} hasMoreNeighbours */
  function describe({ id, name, type, group_id: group, aliases, facts: known, truncated }, hasMoreNeighbours) {
    picture.nodes().unselect();
    picture.getElementById(id).select();
    for (const chip of chips.children) chip.ariaPressed = String(chip.value === id);
    const all = el("a", { href: address("timeline", { id: name, group }) }, "Timeline");
    details.replaceChildren(
      card(
        name,
        facts(type, groupName(group), ...aliases, `${truncated ? "the last " : ""}${count(known.length, "fact")}`, all),
        hasMoreNeighbours && facts("It has more neighbours than the picture can show."),
        el("div.scrolling", { tabIndex: 0 }, rows(known.toReversed(), dated)),
      ),
    );
  }

  /** Adds the neighbours of each, and describes the last. @param {string[]} ids @param {boolean} grown */
  async function open(ids, grown) {
    const last = ids.at(-1);
    try {
      const [entity, ...arounds] = await Promise.all([
        last && about("entity", last),
        ...ids.map((id) => about("graph", id)),
      ]);
      if (picture.destroyed() || last !== chosen.at(-1)) return;
      if (arounds.map(add).includes(true) || grown) arrange();
      if (entity) describe(entity, arounds.at(-1)?.truncated);
    } catch (error) {
      if (grown) arrange();
      toast(/** @type {Error} */ (error).message);
    }
  }

  /** @param {string} id */
  async function choose(id) {
    chosen = [...chosen.filter((other) => other !== id), id];
    history.replaceState({ chosen }, "");
    await open([id], false);
    details.scrollIntoView({ block: "nearest" });
  }

  picture.on("tap", "node", (/** @type {Json} */ event) => choose(event.target.id()));
  // The picture needs the size of its box, which is known only once that is on the page.
  const sized = new ResizeObserver(() => {
    sized.disconnect();
    picture.mount(canvas);
    open(chosen, add(first));
  });
  sized.observe(canvas);
  addEventListener("hashchange", () => picture.destroy(), { once: true });
  const entities = card("Entities", shown, chips, showMore("graph", query, { next: first.next }));
  return [
    form,
    otherMatches("graph", query, first),
    el("div.columns", {}, el("div.stack", {}, canvas, entities), details),
  ];
}

/** @param {URLSearchParams} query */
export async function timeline(query) {
  const page = query.get("id") ? "entity" : "timeline";
  const [form, found] = await Promise.all([
    filters("timeline", query, ["id", "group"]),
    api(`${page}?${query}`).catch(missing),
  ]);
  if (found.problem) return [form, found.problem];
  /** @type {Json[]} */
  const stated = query.get("id") ? found.facts.toReversed() : found.facts;
  if (!stated.length)
    return [
      form,
      empty("No statements yet", "Notes and facts show here, each for as long as it held.", 'pbg remember "…"'),
    ];
  const start = Math.min(Date.now() - 864e5, ...stated.map((fact) => Date.parse(fact.valid_at)));
  /** @param {string | null} time */
  const place = (time) => (time ? Math.min(1, (Date.parse(time) - start) / (Date.now() - start)) : 1);
  const list = rows(stated, (fact) => [
    el("div", {}, dated(fact)),
    track(place(fact.valid_at), place(fact.invalid_at), Date.parse(fact.invalid_at) <= Date.now()),
  ]);
  const axis = el("div.axis.muted", {}, el("span", {}, day(new Date(start).toISOString())), el("span", {}, "now"));
  list.prepend(el("li", {}, el("div"), axis));
  return [
    form,
    otherMatches("timeline", query, found),
    el("section.card.timeline", {}, found.name && el("h2", {}, found.name), list),
    showMore("timeline", query, found),
  ];
}

// The entity graph as a picture, and the timeline of what was true when.
import {
  api,
  card,
  day,
  el,
  empty,
  facts,
  filters,
  memoryLink,
  rows,
  showMore,
  span,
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
    "font-size": 13,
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
  ];
}

/** @param {URLSearchParams} query */
export async function graph(query) {
  const [form, first, cytoscape] = await Promise.all([
    filters("graph", query, ["id", "group", "as_of"]),
    api(`graph?${query}`).catch(missing),
    library(),
  ]);
  if (first.problem) return [form, first.problem];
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
    "div",
    { ariaLive: "polite" },
    card("Details", el("p.muted", {}, "Choose an entity to add its neighbours and read what is known of it.")),
  );
  const picture = cytoscape({ style: style(), minZoom: 0.2, maxZoom: 1.4 });

  /** @param {Json} found */
  function add({ nodes, edges }) {
    /** @param {Json} item */
    const isNew = (item) => picture.getElementById(item.id).empty();
    const [newNodes, newEdges] = [nodes.filter(isNew), edges.filter(isNew)];
    for (const { id, name, type } of newNodes) {
      picture.add({ data: { id, label: name, colour: COLOURS[type] ?? "#b0855a" } });
      chips.append(el("button", { onclick: () => expand(id) }, name));
    }
    for (const { id, source, target, relation } of newEdges) {
      picture.add({ data: { id, source, target, label: relation.toLowerCase().replaceAll("_", " ") } });
    }
    if (newNodes.length) {
      picture.layout({ name: "circle" }).run();
      picture
        .layout({
          name: "cose",
          animate: false,
          padding: 40,
          idealEdgeLength: 110,
          nodeRepulsion: 20000,
          componentSpacing: 70,
          nodeDimensionsIncludeLabels: true,
        })
        .run();
    }
  }

  /** @param {string} id */
  async function expand(id) {
    const about = new URLSearchParams({ id, as_of: query.get("as_of") ?? "" });
    try {
      const [around, entity] = await Promise.all([api(`graph?${about}`), api(`entity?${about}`)]);
      add(around);
      picture.nodes().unselect();
      picture.getElementById(id).select();
      details.replaceChildren(
        card(entity.name, facts(entity.type, entity.group_id, ...entity.aliases), rows(entity.facts, dated)),
      );
    } catch (error) {
      toast(/** @type {Error} */ (error).message);
    }
  }

  picture.on("tap", "node", (/** @type {Json} */ event) => expand(event.target.id()));
  // The picture needs the size of its box, which is known only once that is on the page.
  const sized = new ResizeObserver(() => {
    sized.disconnect();
    picture.mount(canvas);
    add(first);
    if (query.get("id")) expand(first.nodes[0].id);
  });
  sized.observe(canvas);
  addEventListener("hashchange", () => picture.destroy(), { once: true });
  return [form, el("div.columns", {}, canvas, el("div.stack", {}, card("Entities", chips), details))];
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
  const stated = found.facts;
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
    track(place(fact.valid_at), place(fact.invalid_at), Boolean(fact.invalid_at)),
  ]);
  const axis = el("div.axis.muted", {}, el("span", {}, day(new Date(start).toISOString())), el("span", {}, "now"));
  list.prepend(el("li", {}, el("div"), axis));
  return [form, el("section.card.timeline", {}, list), showMore("timeline", query, found.next)];
}

// The changes that pages offer, and the dialog that asks before the server makes one.
import { api, count, el, go, toast } from "./parts.js";

/** @typedef {import("./parts.js").Json} Json */
/** @typedef {import("./parts.js").Child} Child */

/**
 * @typedef {object} Change
 * @property {string} label
 * @property {string} action
 * @property {string} question
 * @property {string} done what is said afterwards
 * @property {Json} request
 * @property {string[]} quotes what it will change
 * @property {Child | Child[]} [content] fields, whose values join the request, and warnings
 * @property {(fields: Json) => Json} [read] makes the request of those values, if it is not just that
 * @property {(reply: Json) => string} [next] where to go afterwards, if not to the same page
 * @property {Preview} [preview] what must be shown of those values before they are sent
 */

/**
 * @typedef {object} Preview
 * @property {string} action
 * @property {(result: any) => Child[]} show
 */

const MOST_QUOTED = 5;

/** @param {Change} change */
function ask({ label, action, question, done, request, quotes, content, read = (fields) => fields, next, preview }) {
  const foreseen = el("div.stack", { role: "status" });
  let previewed = "";
  const problem = el("p.warning", { role: "alert" });
  const agree = el("button.primary", {}, preview ? "Preview" : label);
  const cancel = el("button", { type: "button", onclick: () => dialog.close() }, "Cancel");
  const form = el(
    "form.stack",
    {},
    el("h2", {}, question),
    quotes.slice(0, MOST_QUOTED).map((quote) => el("blockquote.muted.clamped", {}, quote)),
    quotes.length > MOST_QUOTED && el("p.muted", {}, `and ${quotes.length - MOST_QUOTED} more`),
    content,
    foreseen,
    problem,
    el("div.bar", {}, agree, cancel),
  );
  cancel.autofocus = !form.querySelector("input, textarea, select");
  const dialog = el("dialog.card", { ariaLabel: question, onclose: () => dialog.remove() }, form);
  form.onsubmit = async (/** @type {Event} */ event) => {
    event.preventDefault();
    agree.disabled = true;
    try {
      const wanted = { ...request, ...read(Object.fromEntries(new FormData(form))) };
      if (preview && previewed !== JSON.stringify(wanted)) {
        foreseen.replaceChildren(el("div", {}, preview.show((await api(preview.action, wanted)).result)));
        previewed = JSON.stringify(wanted);
        problem.textContent = "";
        Object.assign(agree, { disabled: false, textContent: label });
        return;
      }
      const reply = await api(action, wanted);
      dialog.close();
      toast([done, ...reply.notices].join(" "));
      go(next?.(reply) ?? location.hash, true);
    } catch (error) {
      problem.textContent = /** @type {Error} */ (error).message;
      agree.disabled = false;
    }
  };
  form.oninput = () => {
    if (preview) agree.textContent = "Preview";
  };
  document.body.append(dialog);
  addEventListener("hashchange", () => dialog.close(), { once: true });
  dialog.showModal();
}

/** @param {Change | {label: string, prepare: () => Change | Promise<Change>}} change */
export function changeButton(change, spec = change.label === "Forget" ? "button.danger" : "button") {
  const open = async () => {
    const page = location.hash;
    const prepared = "prepare" in change ? await change.prepare() : change;
    if (page === location.hash && !document.querySelector("dialog")) ask(prepared);
  };
  return el(spec, { onclick: () => open().catch((error) => toast(error.message)) }, change.label);
}

/** @param {string[]} ids */
const these = (ids) => (ids.length === 1 ? "this" : `these ${ids.length}`);

/** @param {string[]} ids @param {string[]} quotes @param {boolean} unhelpful @returns {Change} */
export const marking = (ids, quotes, unhelpful) => ({
  label: unhelpful ? "Unhelpful" : "Helpful",
  action: unhelpful ? "unhelpful" : "helpful",
  question: unhelpful ? `Stop volunteering ${these(ids)} to Claude?` : `Let ${these(ids)} be volunteered again?`,
  done: unhelpful ? "Marked unhelpful. A search still finds what is so marked." : "The mark is off.",
  request: { ids },
  quotes,
});

/** @param {string[]} ids @param {string[]} quotes @returns {Change} */
export const archiving = (ids, quotes) => ({
  label: "Archive",
  action: "archive",
  question: `Put ${these(ids)} away? Restore undoes it.`,
  done: "Archived.",
  request: { ids },
  quotes,
});

/** @param {string[]} ids @param {string[]} quotes @returns {Change} */
export const restoring = (ids, quotes) => ({
  label: "Restore",
  action: "restore",
  question: `Let ${these(ids)} be recalled again?`,
  done: "Restored.",
  request: { ids },
  quotes,
});

/** @param {string[]} ids @param {string[]} quotes @returns {Promise<Change>} */
export async function forgetting(ids, quotes) {
  const { also, revived, ends_capture: endsCapture } = await api("forgetting", { ids });
  return {
    label: "Forget",
    action: "forget",
    question: `Forget ${these(ids)} for good?`,
    done: "Forgotten.",
    request: { ids },
    quotes,
    content: [
      also.length > 0 && el("p.warning", {}, "These go too. A turn loses only the words that are forgotten."),
      ...also
        .slice(0, MOST_QUOTED)
        .map((/** @type {Json} */ one) => el("blockquote.muted.clamped", {}, `${one.kind}: ${one.text}`)),
      also.length > MOST_QUOTED && el("p.muted", {}, `and ${also.length - MOST_QUOTED} more`),
      revived.length > 0 && el("p.warning", {}, "When a correction is forgotten, the old text holds again:"),
      ...revived.map((/** @type {Json} */ old) => el("blockquote.warning.clamped", {}, old.text)),
      endsCapture && el("p.warning", {}, "If a forgotten conversation goes on, its later turns are not kept either."),
    ],
  };
}

/** Each has a field with its whole text. Those that are left as they were stay as they are. @param {string[]} ids @returns {Promise<Change>} */
export async function correcting(ids) {
  const stories = await Promise.all(ids.map((id) => api(`memory?${new URLSearchParams({ id })}`)));
  const fields = stories.map(({ id, text }) =>
    el("textarea", { name: id, rows: ids.length > 1 ? 4 : 8, required: true, value: text }),
  );
  const before = new Map(fields.map((field) => [field.name, field.value]));
  /** @param {Json} given */
  function read(given) {
    const texts = Object.entries(given).filter(([id, text]) => text !== before.get(id));
    if (!texts.length) throw new Error("Nothing was changed.");
    return { ids: texts.map(([id]) => id), texts: Object.fromEntries(texts) };
  }
  return {
    label: "Correct",
    action: "correct",
    question:
      ids.length === 1 ? "What is true now?" : `What is true now? Change any of these ${count(ids.length, "text")}.`,
    done: "Corrected.",
    request: {},
    quotes: [],
    content: [
      el("p.muted", {}, "The old text is retired, and stays in the history."),
      ...fields.map((field, at) => el("label", {}, stories[at].name, field)),
    ],
    read,
  };
}

/** @param {string} text */
export const lines = (text) =>
  text
    .split("\n")
    .map((line) => line.trim())
    .filter(Boolean);

/** @param {string} id @param {string} text @returns {Change} */
export const promoting = (id, text) => ({
  label: "Promote",
  action: "promote",
  question: "Write this into the project's instructions?",
  done: "Written.",
  request: { id },
  quotes: [text],
  content: el("label", {}, "Only for these paths, one to a line", el("textarea", { name: "paths", rows: 2 })),
  read: (given) => ({ paths: lines(given.paths) }),
  preview: { action: "promote-preview", show: ({ diff }) => [el("p.text", {}, diff || "The file says that already.")] },
});

// Sends the forms whose action is under /api/, each with a command id that it keeps until the outcome is known.
//
//   form data-draft=NAME   keeps its content and its id through a reload
//   form data-ordered      may be sent again before the answer, and the tries arrive in order
//   form data-auto         is sent once, silently, when the user has the end of the screen in view
//   form data-stay         leaves its dialog open
//   button data-confirm    asks first

import { Refused, request } from "./api.js";
import * as drafts from "./drafts.js";
import { guarded } from "./guard.js";
import { apply, atEnd, byId, clearErrors, keepingPlace, toast } from "./patch.js";

/** @import {Update} from "./api.js" */
/** @import {Attempt} from "./drafts.js" */

/**
 * The unconfirmed tries of forms that have no draft.
 * @type {WeakMap<HTMLFormElement, Attempt | undefined>}
 */
const attempts = new WeakMap();
/** @type {WeakSet<HTMLFormElement>} */
const known = new WeakSet();
/**
 * Resolves to whether all the ordered forms that were sent have arrived.
 * @type {Promise<boolean> | undefined}
 */
let queue;

/** @param {HTMLFormElement} form */
const attemptOf = (form) => (form.dataset.draft ? drafts.load(form.dataset.draft).attempt : attempts.get(form));

/**
 * @param {HTMLFormElement} form
 * @param {Attempt | undefined} attempt
 */
function setAttempt(form, attempt) {
  if (form.dataset.draft) drafts.store(form.dataset.draft, { attempt });
  else attempts.set(form, attempt);
}

/**
 * @param {string} action
 * @param {FormData} body
 * @returns {Promise<Update>}
 */
async function post(action, body) {
  const from = location.href;
  try {
    // A user who has gone elsewhere meanwhile stays there.
    return await request(action, { body }, (updates) => apply(updates.filter(({ op }) => op === "toast" || location.href === from)));
  } catch (error) {
    if (error instanceof Refused) return { op: "end", failed: true, unknown: body.has("again"), text: error.message };
    return { op: "end", failed: true, unknown: true, text: "The connection broke before an answer came. Try again." };
  }
}

/**
 * @param {HTMLFormElement} form
 * @param {HTMLElement | null} button
 */
async function submit(form, button) {
  const action = button?.getAttribute("formaction") ?? form.getAttribute("action") ?? "";
  const body = new FormData(form, button);
  const fields = drafts.valuesOf(form);
  const photos = form.dataset.draft ? drafts.load(form.dataset.draft).photos : [];
  if (button?.hasAttribute("data-needs-content") && !fields.text?.trim() && photos.length === 0) return;

  // A draft is the same prompt whichever button sends it.
  const content = JSON.stringify([fields, photos, form.dataset.draft ? "" : [action, button?.getAttribute("value")]]);
  const earlier = attemptOf(form);
  const attempt = earlier?.content === content ? earlier : { id: `web-${crypto.randomUUID()}`, content };
  body.set("id", attempt.id);
  if (attempt === earlier) body.set("again", "1");
  if (form.hasAttribute("data-ordered")) return submitInOrder(form, action, body, attempt);

  clearErrors();
  setAttempt(form, attempt);
  form.setAttribute("aria-busy", "true");
  if (!form.hasAttribute("data-stay")) form.closest("dialog")?.close();
  for (const file of await Promise.all(photos.map(drafts.photo))) if (file) body.append("photo", file);
  const end = await post(action, body);
  // The chat may have shown the prompt before the answer came.
  if (attemptOf(form)?.id !== attempt.id) return;
  keepingPlace(() => conclude(form, end));
  if (end.text) toast(end.text, "bad");
}

/**
 * @param {HTMLFormElement} form
 * @param {Update} end
 */
function conclude(form, end) {
  const [fields, photos] = JSON.parse(attemptOf(form)?.content ?? "[{}, []]");
  if (!end.unknown) setAttempt(form, undefined);
  // After a visit to another screen, the draft is in a new element.
  const copies = [...document.forms].filter((other) => other.dataset.draft && other.dataset.draft === form.dataset.draft);
  for (const each of new Set([form, ...copies])) {
    each.removeAttribute("aria-busy");
    each.toggleAttribute("data-unconfirmed", !!end.unknown);
    if (!end.failed) drafts.clear(each, fields, photos);
  }
}

/**
 * Empties the field at once, for what is typed next. After a failure, that and all behind it are put back unsent.
 * @param {HTMLFormElement} form
 * @param {string} action
 * @param {FormData} body
 * @param {Attempt} attempt
 */
function submitInOrder(form, action, body, attempt) {
  const [field] = drafts.fieldsOf(form);
  const text = field?.value ?? "";
  if (field) field.value = "";
  setAttempt(form, undefined);
  const sent = (queue ?? Promise.resolve(true)).then(async (arrived) => {
    const end = arrived ? await post(action, body) : { op: "end", failed: true };
    if (end.failed && field) field.value = arrived ? text + field.value : field.value + text;
    if (end.unknown) setAttempt(form, attempt);
    if (end.text) toast(end.text, "bad");
    if (queue === sent) queue = undefined;
    return !end.failed;
  });
  queue = sent;
}

/** @param {HTMLElement} button */
async function confirmed(button) {
  const dialog = /** @type {HTMLDialogElement} */ (byId("confirm"));
  byId("confirm-text").textContent = button.dataset.confirm ?? "";
  byId("confirm-yes").textContent = button.textContent;
  dialog.returnValue = "";
  guarded(() => dialog.showModal());
  await new Promise((resolve) => dialog.addEventListener("close", resolve, { once: true }));
  return dialog.returnValue === "yes" && button.isConnected;
}

document.addEventListener("submit", async (event) => {
  const { target: form, submitter } = event;
  if (!(form instanceof HTMLFormElement) || !form.getAttribute("action")?.startsWith("/api/")) return;
  event.preventDefault();
  if (form.hasAttribute("aria-busy")) return;
  if (!submitter?.dataset.confirm || (await confirmed(submitter))) await submit(form, submitter);
});

document.addEventListener("input", ({ target }) => {
  const form = target instanceof Element && target.closest("form");
  if (!form) return;
  if (target instanceof HTMLInputElement && target.type === "file") {
    void drafts.addPhotos(form, [...(target.files ?? [])]).then(() => (target.value = ""));
  } else keepingPlace(() => drafts.save(form));
});

document.addEventListener("paste", (event) => {
  const form = event.target instanceof Element ? event.target.closest("form") : null;
  const files = [...(event.clipboardData?.files ?? [])];
  if (!form?.querySelector("[data-photos]") || files.length === 0) return;
  event.preventDefault();
  void drafts.addPhotos(form, files);
});

// A tap on one of these buttons must not put the phone's keyboard away.
document.addEventListener("mousedown", (event) => {
  if (event.target instanceof Element && event.target.closest(":is(.composer, .keyboard) button")) event.preventDefault();
});

function sendAutomatic() {
  for (const form of document.forms) {
    if (!form.hasAttribute("data-auto") || known.has(form) || document.hidden || !atEnd()) continue;
    known.add(form);
    void post(form.getAttribute("action") ?? "", new FormData(form));
  }
}

document.addEventListener("patched", () => {
  for (const form of document.forms) {
    if (!form.dataset.draft) continue;
    if (!known.has(form)) drafts.restore(form);
    known.add(form);
    for (const area of form.querySelectorAll("textarea")) if (!area.style.height) drafts.fit(area);
    const id = attemptOf(form)?.id;
    if (id && document.querySelector(`[data-prompt="${CSS.escape(id)}"]`)) conclude(form, { op: "end" });
  }
  queueMicrotask(sendAutomatic);
});
document.addEventListener("scroll", sendAutomatic, true);

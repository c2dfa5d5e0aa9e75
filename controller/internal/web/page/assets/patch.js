// Applies the server's updates to the document, changing only what differs. So focus, selections, open folds and
// what is being typed all stay.

import { guarded, uncover } from "./guard.js";

/** @import {Update} from "./api.js" */

/** Attributes that belong to the user or to the script, and that an update leaves alone. */
const ownAttributes = ["open", "aria-busy", "data-settling", "data-unconfirmed", "data-away"];
/** A reader this near the end, in pixels, is following it. */
const nearEnd = 48;

/** @param {string} id */
export function byId(id) {
  const element = document.getElementById(id);
  if (!element) throw new Error(`the page has no #${id}`);
  return element;
}

/**
 * Applies one message, and then fires "patched" on the document. Navigation is left to listeners of "update".
 * @param {Update[]} updates
 */
export function apply(updates) {
  if (updates.length === 0) return;
  keepingPlace(
    () => {
      updates.forEach(applyOne);
      document.dispatchEvent(new Event("patched"));
    },
    updates.some((update) => update.op === "prepend"),
  );
}

/** @param {Update} update */
function applyOne(update) {
  const { op, id = "", html = "", text = "" } = update;
  const target = document.getElementById(id);
  if (op === "toast") toast(text);
  else if (op === "set" && target) morphChildren(target, parse(html));
  else if (op === "prepend" && target) target.prepend(...[...parse(html).children].filter((e) => !document.getElementById(e.id)));
  else if (op === "resume" && target) target.dataset.resume = text;
  else if (op === "put" && target) {
    for (const element of [...parse(html).children]) {
      const old = document.getElementById(element.id);
      if (old) morph(old, element);
      else target.append(element);
    }
  } else document.dispatchEvent(new CustomEvent("update", { detail: update }));
}

/** @param {string} html */
function parse(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  writeTimes(template.content);
  return template.content;
}

/**
 * Pairs children by their ids, and those without one by their order.
 * @param {Element} parent
 * @param {ParentNode} wanted
 */
function morphChildren(parent, wanted) {
  const chosen = parent instanceof HTMLSelectElement ? parent.value : "";
  const ids = new Set([...wanted.children].map(idOf));
  const named = new Map([...parent.children].map((child) => [idOf(child), child]));
  for (const [id, child] of named) if (id && !ids.has(id)) child.remove();

  let next = parent.firstChild;
  for (const node of [...wanted.childNodes]) {
    const old = idOf(node) ? named.get(idOf(node)) : next && !idOf(next) ? next : undefined;
    if (old?.nodeName !== node.nodeName) {
      parent.insertBefore(node, next);
      continue;
    }
    // Moving an element would take its focus away, so the unnamed nodes before it give way.
    while (next && next !== old && !idOf(next)) {
      const unwanted = next;
      next = next.nextSibling;
      unwanted.remove();
    }
    if (old === next) next = old.nextSibling;
    else parent.insertBefore(old, next);
    morph(old, node);
  }
  while (next?.nextSibling) next.nextSibling.remove();
  next?.remove();
  if (chosen && parent instanceof HTMLSelectElement) {
    parent.selectedIndex = Math.max([...parent.options].map((option) => option.value).indexOf(chosen), 0);
  }
}

/**
 * A form's field named "id" would hide the property.
 * @param {Node} node
 */
const idOf = (node) => (node instanceof Element && node.getAttribute("id")) || "";

/**
 * @param {Node} old
 * @param {Node} wanted
 */
function morph(old, wanted) {
  if (!(old instanceof Element && wanted instanceof Element)) {
    if (old.nodeValue !== wanted.nodeValue) old.nodeValue = wanted.nodeValue;
    return;
  }
  if (old.hasAttribute("data-region") && wanted.hasAttribute("data-region")) return;
  for (const name of old.getAttributeNames()) {
    if (!wanted.hasAttribute(name) && !ownAttributes.includes(name)) old.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  morphChildren(old, wanted);
}

const follower = () => document.querySelector("[data-follow]");
/** @param {Element} scroller */
const fromEnd = (scroller) => scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight;
/** @type {WeakSet<Element>} */
const shownMatches = new WeakSet();

/** Whether the user has the end of the chat in view. */
export function atEnd() {
  const scroller = follower();
  return !scroller || fromEnd(scroller) < nearEnd;
}

/**
 * Makes a change without moving what the user is reading, or else stays at the end.
 * @param {() => void} change
 * @param {boolean} [above] whether the change adds to the top
 */
export function keepingPlace(change, above = false) {
  guarded(() => {
    const before = follower();
    const distance = before && !atEnd() ? fromEnd(before) : 0;
    change();
    const scroller = follower();
    if (scroller && (distance === 0 || above)) scroller.scrollTop = scroller.scrollHeight - scroller.clientHeight - distance;
    const match = document.querySelector("[data-match]");
    if (match && !shownMatches.has(match)) {
      shownMatches.add(match);
      match.scrollIntoView({ block: "center" });
    }
    noteScroll();
  });
}

function noteScroll() {
  follower()?.toggleAttribute("data-away", !atEnd());
}

export function scrollToEnd() {
  guarded(() => follower()?.scrollTo({ top: follower()?.scrollHeight }));
}

/**
 * @param {string} text
 * @param {string} [tone]
 */
export function toast(text, tone = "") {
  const toasts = byId("toasts");
  const note = Object.assign(document.createElement("p"), { textContent: text, className: tone });
  for (const old of [...toasts.children]) if (old.textContent === text) old.remove();
  toasts.append(note);
  note.addEventListener("click", () => uncover(note));
  setTimeout(() => uncover(note), 4000 + 60 * text.length);
}

/** Takes away the errors of earlier tries. */
export function clearErrors() {
  byId("toasts").querySelectorAll(".bad").forEach(uncover);
}

/** @type {Map<string, Intl.DateTimeFormat>} */
const formats = new Map();

/**
 * A time in the reader's zone, with its date unless that is today's.
 * @param {Date} time
 */
export function clock(time) {
  const day = time.toDateString() === new Date().toDateString() ? "today" : "other";
  const format =
    formats.get(day) ??
    new Intl.DateTimeFormat([], { hour: "numeric", minute: "2-digit", ...(day === "other" && { month: "short", day: "numeric" }) });
  formats.set(day, format);
  return format.format(time);
}

/** @param {Date} time */
function age(time) {
  const minutes = Math.floor((Date.now() - time.getTime()) / 60_000);
  if (minutes < 1) return "now";
  if (minutes < 60) return `${minutes}m`;
  return minutes < 48 * 60 ? `${Math.floor(minutes / 60)}h` : `${Math.floor(minutes / 60 / 24)}d`;
}

/** @param {ParentNode} root */
function writeTimes(root) {
  for (const element of root.querySelectorAll("time")) {
    const time = new Date(element.dateTime);
    if (time.getTime() > 0) element.textContent = element.dataset.style === "age" ? age(time) : clock(time);
  }
}

// The content security policy allows no style in markup, so a terminal's own colours are set from here.
document.addEventListener("patched", () => {
  for (const span of document.querySelectorAll(":is([data-fg], [data-bg]):not([style])")) {
    if (!(span instanceof HTMLElement)) continue;
    span.style.setProperty("--fg", span.dataset.fg ?? "");
    span.style.setProperty("--bg", span.dataset.bg ?? "");
  }
});
document.addEventListener("scroll", noteScroll, true);
setInterval(() => guarded(() => writeTimes(document)), 30_000);

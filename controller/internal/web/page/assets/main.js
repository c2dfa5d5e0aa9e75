// Keeps one stream open, for the screen at the current address, and says when what is shown is stale.

import { request } from "./api.js";
import { rename } from "./drafts.js";
import { guarded } from "./guard.js";
import { apply, atEnd, byId, clock, keepingPlace, scrollToEnd } from "./patch.js";
import "./forms.js";
import "./keys.js";
import "./parts.js";
import "./review.js";

/** @import {Update} from "./api.js" */

/** A stream that is back within this time is not worth a warning. */
const staleAfter = 1000;
const maxBackoff = 8000;

let stream = new AbortController();
let shownPath = "";
let title = "";
/**
 * When the server was last heard from on this screen.
 * @type {Date | undefined}
 */
let heard;
let staleTimer = 0;

/** @param {string} text */
function setStale(text) {
  if (byId("stale").textContent === text) return;
  keepingPlace(() => {
    byId("stale").textContent = text;
    document.body.toggleAttribute("data-stale", !!text);
  });
}

/**
 * @param {number} delay
 * @param {string} [reason]
 */
function warnIfStale(delay, reason) {
  staleTimer ||= setTimeout(() => {
    const state = reason || (navigator.onLine ? "Reconnecting…" : "Offline.");
    setStale(heard ? `${state} This is how things stood at ${clock(heard)}.` : state);
    staleTimer = 0;
  }, delay);
}

/** A hidden tab gives its stream up, since a browser has only six connections for all its tabs. */
async function connect() {
  stream.abort();
  stream = new AbortController();
  const { signal } = stream;
  if (document.hidden) return;
  warnIfStale(heard ? staleAfter : 4 * staleAfter);
  for (let backoff = 250; !signal.aborted; backoff = Math.min(2 * backoff, maxBackoff)) {
    const resume = document.querySelector("[data-resume]")?.getAttribute("data-resume") ?? "";
    const began = Date.now();
    const end = await request(`/api/screen${location.pathname}${location.search}`, { resume, signal }, (updates) => {
      if (updates.at(-1)?.op === "end") return;
      heard = new Date();
      clearTimeout(staleTimer);
      staleTimer = 0;
      setStale("");
      apply(updates);
    }).catch(() => undefined);
    if (signal.aborted) return;
    if (Date.now() - began > maxBackoff) backoff = 250;
    warnIfStale(heard && Date.now() - heard.getTime() > 6000 ? 0 : staleAfter, end?.text && `${end.text}.`);
    await new Promise((resolve) => setTimeout(resolve, backoff));
  }
}

/** Shows the screen at the current address. If only the query has changed, the old one stays until it is replaced. */
function show() {
  document.querySelector("[data-resume]")?.removeAttribute("data-resume");
  if (location.pathname !== shownPath) {
    shownPath = location.pathname;
    heard = undefined;
    byId("main").replaceChildren(/** @type {HTMLTemplateElement} */ (byId("loading")).content.cloneNode(true));
  }
  void connect();
}

/**
 * @param {string} url
 * @param {boolean} [replace]
 */
function navigate(url, replace = false) {
  history[replace || url === location.href ? "replaceState" : "pushState"](null, "", url);
  show();
}

/** @param {HTMLFormElement} form */
function query(form) {
  const values = [...new FormData(form)].flatMap(([name, value]) => (typeof value === "string" && value ? [[name, value]] : []));
  navigate(form.getAttribute("action") + (values.length > 0 ? `?${new URLSearchParams(values)}` : ""), form.dataset.query === "input");
}

document.addEventListener("update", (event) => {
  const { op, id, text = "" } = /** @type {CustomEvent<Update>} */ (event).detail;
  if (op === "title") title = text;
  if (op === "refresh") show();
  if (op === "navigate") navigate(text);
  if (op === "moved") {
    rename(location.pathname.split("/")[3] ?? "", id ?? "");
    navigate(text, true);
  }
});

document.addEventListener("patched", () => {
  const waiting = document.getElementById("waiting")?.textContent;
  document.title = `${waiting ? `(${waiting}) ` : ""}${title ? `${title} · ` : ""}orca-ctl`;
  if (document.getElementById("settings")) void import("./settings.js").then((settings) => settings.start());
  const field = document.querySelector("[data-focus]");
  if (field instanceof HTMLElement && !document.activeElement?.closest("main")) field.focus();
});

document.addEventListener("click", (event) => {
  const { target } = event;
  if (!(target instanceof Element)) return;
  const link = target.closest("a");
  if (link?.origin === location.origin && !link.target && !event.ctrlKey && !event.metaKey && !event.shiftKey) {
    event.preventDefault();
    navigate(link.href, link.hasAttribute("data-replace"));
  }
  const dialog = document.getElementById(target.closest("[data-open]")?.getAttribute("data-open") ?? "");
  if (dialog instanceof HTMLDialogElement) guarded(() => dialog.showModal());
  if (target instanceof HTMLDialogElement && event.offsetY < 0) target.close();
  if (target.closest("[data-refresh]")) show();
  if (target.closest("[data-to-end]")) scrollToEnd();
});

document.addEventListener("submit", (event) => {
  if (!(event.target instanceof HTMLFormElement) || !event.target.dataset.query) return;
  event.preventDefault();
  query(event.target);
});

let typing = 0;
document.addEventListener("input", ({ target }) => {
  const form = target instanceof HTMLInputElement ? target.form : null;
  if (form?.dataset.query !== "input") return;
  clearTimeout(typing);
  typing = setTimeout(() => form.isConnected && query(form), 150);
});

// iOS lays its keyboard over the page, and does not resize that.
let followed = true;
document.addEventListener("scroll", () => (followed = atEnd()), true);
visualViewport?.addEventListener("resize", () => {
  if (!visualViewport || visualViewport.scale > 1) return;
  const height = `${visualViewport.height}px`;
  guarded(() => {
    document.body.style.height = height;
    scrollTo(0, 0);
  });
  if (followed) scrollToEnd();
});

addEventListener("popstate", show);
addEventListener("online", connect);
addEventListener("offline", connect);
document.addEventListener("visibilitychange", connect);
show();
navigator.serviceWorker?.register("/sw.js").catch(() => {}); // The page works without it.

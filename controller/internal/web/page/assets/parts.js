// Loads parts of a screen on demand, from the address in an element's data-load:
//
//   details   when it is opened; with data-fresh, each time
//   button    when it is pressed; with data-eager, also when it comes near the view
//   form      when it appears and when one of its lists changes, with those lists' values

import { request } from "./api.js";
import { apply, toast } from "./patch.js";

/**
 * What each element has loaded or is loading.
 * @type {WeakMap<Element, {url: string, stop: AbortController}>}
 */
const loads = new WeakMap();

/** @param {HTMLElement} element */
async function load(element) {
  let url = element.dataset.load ?? "";
  if (element instanceof HTMLFormElement) {
    url += `?${new URLSearchParams([...element.querySelectorAll("select")].map((list) => [list.name, list.value]))}`;
  }
  if (loads.get(element)?.url === url) return;
  loads.get(element)?.stop.abort();
  const stop = new AbortController();
  loads.set(element, { url, stop });
  const end = await request(url, { signal: stop.signal }, (updates) => (element.isConnected ? apply(updates) : stop.abort())).catch(() => ({
    text: "That could not be loaded, since the connection broke.",
  }));
  if (!end.text || stop.signal.aborted) return;
  toast(end.text, "bad");
  if (element instanceof HTMLDetailsElement) element.open = false;
  if (!(element instanceof HTMLFormElement)) loads.delete(element);
}

const nearView = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) {
      if (!target.isConnected) nearView.unobserve(target);
      else if (isIntersecting && target instanceof HTMLElement) void load(target);
    }
  },
  { rootMargin: "200px" },
);

function loadWhatIsDue() {
  for (const element of document.querySelectorAll("details[data-load][open], form[data-load]")) {
    if (element instanceof HTMLElement) void load(element);
  }
  for (const button of document.querySelectorAll("[data-eager]")) nearView.observe(button);
}

// A form gets its draft in the same event, and that must come first.
document.addEventListener("patched", () => queueMicrotask(loadWhatIsDue));
document.addEventListener("change", loadWhatIsDue);
document.addEventListener(
  "toggle",
  ({ target }) => {
    if (target instanceof HTMLDetailsElement && !target.open && target.hasAttribute("data-fresh")) loads.delete(target);
    loadWhatIsDue();
  },
  true,
);
document.addEventListener("click", ({ target }) => {
  const button = target instanceof Element && target.closest("button[data-load]");
  if (button instanceof HTMLElement) void load(button);
});

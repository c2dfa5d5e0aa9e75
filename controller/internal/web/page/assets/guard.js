// Keeps a tap from landing on a button that the user has not yet seen in that place.
//
// The buttons inside an element marked data-guard do nothing until it has stood still for a moment. That moment
// begins again when it appears, when a change to the page moves it, and when the page comes back into view.

const delay = 600;

/** @type {WeakMap<Element, {since: number, timer: number}>} */
const waits = new WeakMap();
/** When the finger came down. What counts is what was there then. */
let pressed = 0;

const guards = () => [...document.querySelectorAll("[data-guard]")];

/** @param {Element} guard */
function place(guard) {
  const { top, left, height } = guard.getBoundingClientRect();
  return [top, left, height].map(Math.round).join();
}

/** @param {Element} guard */
function restart(guard) {
  clearTimeout(waits.get(guard)?.timer);
  guard.setAttribute("data-settling", "");
  waits.set(guard, { since: performance.now(), timer: setTimeout(() => guard.removeAttribute("data-settling"), delay) });
}

/**
 * Every change to the page that the user did not make goes through this.
 * @param {() => void} change
 */
export function guarded(change) {
  const before = new Map(guards().map((guard) => [guard, place(guard)]));
  change();
  for (const guard of guards().filter((guard) => before.get(guard) !== place(guard))) restart(guard);
}

/**
 * Removes something that lay over the top of the page.
 * @param {Element} cover
 */
export function uncover(cover) {
  const { bottom } = cover.getBoundingClientRect();
  cover.remove();
  for (const guard of guards().filter((guard) => guard.getBoundingClientRect().top < bottom)) restart(guard);
}

addEventListener("pointerdown", () => (pressed = performance.now()), true);
addEventListener("keydown", () => (pressed = performance.now()), true);
addEventListener(
  "click",
  (event) => {
    const guard = event.target instanceof Element && event.target.closest("button")?.closest("[data-guard]");
    // A screen reader clicks without a press.
    const began = event.detail > 0 ? pressed : performance.now();
    if (guard && began - (waits.get(guard)?.since ?? began) < delay - 20) {
      event.preventDefault();
      event.stopPropagation();
    }
  },
  true,
);
document.addEventListener("visibilitychange", () => guards().forEach(restart));
addEventListener("resize", () => guards().forEach(restart));

// The review screen. A tap on a line of the diff, or Enter, opens the form for a comment on it.

import { byId } from "./patch.js";

/** @param {Element} line */
function commentOn(line) {
  const file = line.closest("[data-path]");
  const [number = "", sign = " ", text = ""] = [...line.children].map((cell) => cell.textContent ?? "");
  // The server sets data-quote where the text on screen is not the file's own.
  const quote = encodeURIComponent(sign) + (line.getAttribute("data-quote") ?? encodeURIComponent(text));
  for (const [name, value] of Object.entries({ path: file?.getAttribute("data-path") ?? "", line: number, quote })) {
    byId("comment-form").querySelector(`[name="${name}"]`)?.setAttribute("value", value);
  }
  byId("comment-place").textContent = `${file?.querySelector("h2")?.textContent?.split("/").at(-1)}:${number}`;
  byId("comment-quote").textContent = `${sign} ${text.trim()}`;
  /** @type {HTMLDialogElement} */ (byId("new-comment")).showModal();
}

document.addEventListener("click", ({ target }) => {
  const line = target instanceof Element && target.closest(".code-line");
  if (line && getSelection()?.type !== "Range") commentOn(line); // A drag selects text.
});

document.addEventListener("keydown", (event) => {
  const { target, key } = event;
  if (!(target instanceof Element) || key !== "Enter") return;
  if (target.matches(".code-line")) {
    event.preventDefault();
    commentOn(target);
  } else if (event.ctrlKey || event.metaKey) /** @type {HTMLFormElement | null} */ (target.closest("#comment-form"))?.requestSubmit();
});

/** @type {Element | null} */
let shownTab = null;
document.addEventListener("patched", () => {
  const tab = document.querySelector("#scopes [aria-current]");
  if (tab !== shownTab) tab?.scrollIntoView({ block: "nearest", inline: "nearest" });
  shownTab = tab;
});

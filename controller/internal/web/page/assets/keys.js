// The keyboard. A key presses the element whose data-key names it; j and k select the elements marked data-row.
// A key inside a row works only while that row is selected, so it cannot decide another request.

/** @param {string} selector */
const all = (selector) => [...document.querySelectorAll(selector)].filter((element) => element instanceof HTMLElement);

/** @param {number} step */
function select(step) {
  const rows = all("[data-row]");
  const at = rows.findIndex((row) => row.contains(document.activeElement));
  rows[at < 0 ? 0 : Math.min(Math.max(at + step, 0), rows.length - 1)]?.focus();
}

/** @param {string} key */
function press(key) {
  const selected = document.activeElement?.closest("[data-row]") ?? null;
  const offered = all("[data-key]").filter((element) => element.dataset.key === key);
  const element = offered.find((e) => selected?.contains(e)) ?? offered.find((e) => !e.closest("[data-row]"));
  if (element?.matches("input, textarea")) element.focus();
  else element?.click();
  return !!element;
}

/**
 * Enter sends a prompt where there is a real keyboard. An empty terminal field passes on the keys of its row.
 * @param {KeyboardEvent} event
 * @param {HTMLInputElement | HTMLTextAreaElement} field
 */
function pressInField(event, field) {
  const name = (event.ctrlKey ? "Control-" : "") + event.key;
  if (field.form?.hasAttribute("data-ordered") && !field.value && name !== "Tab") {
    const key = [...field.form.querySelectorAll("button")].find((button) => button.value === name);
    key?.click();
    return !!key;
  }
  if (event.key === "Escape") field.blur();
  if (event.key !== "Enter" || event.shiftKey || !field.dataset.enter) return false;
  if (!event.ctrlKey && !event.metaKey && matchMedia("(pointer: coarse)").matches) return false;
  document.getElementById(field.dataset.enter)?.click();
  return true;
}

/** @param {KeyboardEvent} event */
function handle(event) {
  const { target, key } = event;
  if (event.isComposing || document.querySelector("dialog[open]")) return false;
  if (target instanceof HTMLTextAreaElement || (target instanceof HTMLInputElement && !["checkbox", "radio"].includes(target.type))) {
    return pressInField(event, target);
  }
  if (event.ctrlKey || event.metaKey || event.altKey || target instanceof HTMLSelectElement) return false;
  if (key === "j" || key === "k") {
    select(key === "j" ? 1 : -1);
    return true;
  }
  if (key === "Enter" && target instanceof Element && target.matches("a, button, summary, input")) return false;
  return !event.repeat && press(key);
}

document.addEventListener("keydown", (event) => {
  if (handle(event)) event.preventDefault();
});

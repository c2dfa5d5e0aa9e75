// Trades a code, from the link's fragment or from the field, for this browser's cookie and key.

const form = /** @type {HTMLFormElement} */ (document.getElementById("login"));
const field = /** @type {HTMLInputElement} */ (document.getElementById("code"));
const refusal = /** @type {HTMLElement} */ (document.getElementById("refusal"));

const keyHeader = () => ({ "Orca-Key": localStorage.getItem("orca-key") ?? "" });

/** The address that sent the user here, if that is one of the page's own. */
function destination() {
  const next = new URL(new URLSearchParams(location.search).get("next") ?? "/", location.origin);
  return next.origin === location.origin && next.pathname !== "/login" ? next.href : "/";
}

async function isLoggedIn() {
  return !!localStorage.getItem("orca-key") && (await fetch("/api/push", { headers: keyHeader() })).ok;
}

/** @param {string} code */
async function logIn(code) {
  const headers = { ...keyHeader(), "Content-Type": "application/json" };
  const response = await fetch("/api/login", { method: "POST", headers, body: JSON.stringify({ code }) }).catch(() => {
    throw new Error("The server cannot be reached. Try again.");
  });
  if (!response.ok)
    throw new Error(response.status < 500 ? await response.text() : `The server failed with status ${response.status}. Try again.`);
  localStorage.setItem("orca-key", (await response.json()).key);
  location.replace(destination());
}

async function submit() {
  if (form.hasAttribute("aria-busy")) return;
  form.setAttribute("aria-busy", "true");
  refusal.hidden = true;
  try {
    await logIn(field.value);
  } catch (error) {
    const blocked = error instanceof DOMException;
    refusal.textContent = blocked
      ? "This browser does not let the page store its key. Allow cookies and site data for it."
      : /** @type {Error} */ (error).message;
    refusal.hidden = false;
    form.removeAttribute("aria-busy");
    document.getElementById("logged-in")?.toggleAttribute("hidden", !(await isLoggedIn().catch(() => false)));
  }
}

/** Takes the code out of the address first, so that it stays out of the history. */
function useFragment() {
  if (location.hash.length < 2) return;
  field.value = location.hash.slice(1);
  history.replaceState(null, "", location.pathname + location.search);
  void submit();
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  void submit();
});
addEventListener("hashchange", useFragment);
useFragment();

// The settings screen. A subscription has two halves, in the browser and on the server, and this keeps them alike.

import { byId, toast } from "./patch.js";

/**
 * The other side is `Status` in package push.
 * @typedef {{key: string, endpoint: string, detail: string}} Status
 */

/** @type {WeakSet<Element>} */
const started = new WeakSet();

/**
 * @param {string} path
 * @param {object} [body]
 */
async function call(path, body) {
  const headers = { "Orca-Key": localStorage.getItem("orca-key") ?? "", "Content-Type": "application/json" };
  const response = await fetch(path, { method: body ? "POST" : "GET", headers, body: JSON.stringify(body) }).catch(() => {
    throw new Error("The server cannot be reached. Try again.");
  });
  if (!response.ok) throw new Error((await response.text()).slice(0, 300));
  return response;
}

/** @returns {Promise<Status>} */
const status = async () => (await call("/api/push")).json();
const subscription = async () => (await navigator.serviceWorker?.getRegistration())?.pushManager?.getSubscription();

/** Says why this browser cannot get notifications, if it cannot. */
function obstacle() {
  if (!("PushManager" in window && "Notification" in window)) {
    return "This browser has no push notifications. On an iPhone or iPad, add the page to the home screen and turn them on there.";
  }
  return Notification.permission === "denied" ? "Notifications are blocked. Allow them in the browser's settings for this site." : "";
}

/** @param {HTMLFormElement} form */
async function draw(form) {
  const [stored, own] = await Promise.all([status(), subscription()]);
  if (!form.isConnected) return;
  const on = own?.endpoint === stored.endpoint;
  const note = obstacle() || (stored.endpoint && !on ? "The browser has ended its subscription. Turn notifications on again." : "");
  Object.assign(byId("push-note"), { textContent: note, hidden: !note });
  for (const choice of form.querySelectorAll("input")) choice.checked = choice.value === (on ? stored.detail : "off");
  byId("push-choices").toggleAttribute("disabled", !on && !!obstacle());
  byId("push-test").hidden = !on;
}

/** @param {string} detail */
async function turnOn(detail) {
  // Safari asks only if this comes straight after the tap.
  if ((await Notification.requestPermission()) !== "granted") return;
  const stored = await status();
  let own = await subscription();
  if (own?.endpoint !== stored.endpoint) {
    await own?.unsubscribe(); // It may be bound to another key, or have expired.
    own = await (await navigator.serviceWorker.ready).pushManager.subscribe({ userVisibleOnly: true, applicationServerKey: stored.key });
  }
  await call("/api/push", { ...own.toJSON(), detail });
}

async function turnOff() {
  await call("/api/push/off", {});
  await (await subscription())?.unsubscribe();
}

async function sendTest() {
  await call("/api/push/test", {});
  toast("The push service has taken it.");
}

async function logOut() {
  await call("/api/logout", {});
  localStorage.clear();
  await Promise.allSettled([subscription().then((own) => own?.unsubscribe()), caches.delete("orca-photos")]);
  location.replace("/login");
}

/** @param {Error} error */
const report = (error) => toast(error.message, "bad");

/** Brings the screen to life, once for each time that it is opened. */
export function start() {
  const form = document.getElementById("notifications");
  if (!(form instanceof HTMLFormElement) || started.has(form)) return;
  started.add(form);
  const choices = byId("push-choices");
  form.addEventListener("change", async () => {
    const detail = String(new FormData(form).get("detail"));
    choices.toggleAttribute("disabled", true);
    await (detail === "off" ? turnOff() : turnOn(detail)).catch(report);
    choices.toggleAttribute("disabled", false);
    await draw(form).catch(report);
  });
  byId("push-test").addEventListener("click", () => sendTest().catch(report));
  byId("logout").addEventListener("click", () => logOut().catch(report));
  draw(form).catch(report);
}

// The service worker. It keeps a copy of the empty document, which saves a round trip and opens without a network.

const worker = /** @type {ServiceWorkerGlobalScope} */ (/** @type {unknown} */ (self));

worker.addEventListener("install", (event) => {
  void worker.skipWaiting();
  event.waitUntil(caches.open("orca-shell").then((cache) => cache.add("/")));
});

worker.addEventListener("fetch", (event) => {
  const ownDocument = /^\/(login$|api\/|assets\/|[^/]+\.\w+$)/.test(new URL(event.request.url).pathname);
  if (event.request.mode === "navigate" && !ownDocument) event.respondWith(shell(event.request));
});

/**
 * The page drops the copy when it meets a server of another version.
 * @param {Request} request
 */
async function shell(request) {
  const cache = await caches.open("orca-shell");
  const kept = await cache.match("/", { ignoreVary: true });
  if (kept) return kept;
  const response = await fetch(request);
  if (response.ok && response.headers.has("Orca-Version")) await cache.put("/", response.clone());
  return response;
}

worker.addEventListener("push", (event) => {
  /** @type {{title: string, body?: string, path: string}} The other side is `message` in package push. */
  const { title, body = "", path } = event.data?.json() ?? { title: "An agent needs you", path: "/" };
  event.waitUntil(worker.registration.showNotification(title, { body, data: path, icon: "/icon-180.png" }));
});

/**
 * Shows a path in a window of the page that is open already, or else in a new one.
 * @param {string} path
 */
async function openPath(path) {
  const [client] = await worker.clients.matchAll({ type: "window" });
  const shown = await client?.navigate(path).catch(() => null);
  await (shown ? shown.focus() : worker.clients.openWindow(path));
}

worker.addEventListener("notificationclick", (event) => {
  event.notification.close();
  event.waitUntil(openPath(event.notification.data));
});

// Only a window that the worker controls can be sent to a notification's path.
worker.addEventListener("activate", (event) => event.waitUntil(worker.clients.claim()));

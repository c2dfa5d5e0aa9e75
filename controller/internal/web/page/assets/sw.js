// The service worker. It keeps a copy of the empty document, so that the page opens without a network and says so.

const worker = /** @type {ServiceWorkerGlobalScope} */ (/** @type {unknown} */ (self));

worker.addEventListener("install", (event) => {
  void worker.skipWaiting();
  event.waitUntil(caches.open("orca-shell").then((cache) => cache.add("/")));
});

worker.addEventListener("fetch", (event) => {
  if (event.request.mode !== "navigate" || new URL(event.request.url).pathname === "/login") return;
  event.respondWith(
    fetch(event.request).then(
      (response) => {
        const copy = response.clone();
        if (response.ok && response.headers.get("Content-Type")?.startsWith("text/html")) {
          event.waitUntil(caches.open("orca-shell").then((cache) => cache.put("/", copy)));
        }
        return response;
      },
      async () => (await caches.match("/")) ?? Response.error(),
    ),
  );
});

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

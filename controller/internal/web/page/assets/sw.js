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

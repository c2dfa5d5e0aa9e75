// Requests to the server. Each is answered by a stream of messages, and each message is a list of updates.

/**
 * The other side is `update` in view.go.
 * @typedef {{op: string, id?: string, html?: string, text?: string, failed?: boolean, unknown?: boolean}} Update
 */

/** The server writes every 5 s, so a longer silence means that the network has gone without a word. */
const silenceLimit = 12_000;

/** A refusal by the server itself. The request has had no effect. */
export class Refused extends Error {}

function logIn() {
  location.replace(`/login?next=${encodeURIComponent(location.pathname + location.search)}`);
  return new Refused("This browser is not logged in.");
}

/**
 * Calls `apply` with each message, and returns the update that ends the stream. Throws if it breaks before that.
 * @param {string} url
 * @param {{body?: FormData, resume?: string, signal?: AbortSignal}} options
 * @param {(updates: Update[]) => void} apply
 * @returns {Promise<Update>}
 */
export async function request(url, { body, resume, signal }, apply) {
  const key = localStorage.getItem("orca-key");
  if (!key) throw logIn();
  const headers = { "Orca-Key": key, "Orca-Resume": resume ?? "", "Orca-Zone": String(-new Date().getTimezoneOffset()) };

  const connection = new AbortController();
  const abort = () => connection.abort();
  signal?.addEventListener("abort", abort);
  let watchdog = setTimeout(abort, silenceLimit + uploadTime(body));
  try {
    const response = await fetch(url, { method: body ? "POST" : "GET", body, headers, signal: connection.signal });
    if (response.status === 401) throw logIn();
    if (response.status >= 400 && response.status < 500) throw new Refused((await response.text()).slice(0, 300));
    if (!response.ok || !response.body) throw new Error(`status ${response.status}`);
    if (!body && !import.meta.url.includes(`/${response.headers.get("Orca-Version") ?? "assets"}/`)) {
      // orca-ctl has been upgraded, so the service worker's copy of the document is out of date.
      await self.caches?.delete("orca-shell");
      location.reload();
    }

    const reader = response.body.getReader();
    const decoder = new TextDecoder();
    for (let rest = ""; ; ) {
      const { done, value } = await reader.read();
      if (done || connection.signal.aborted) throw new Error("the stream broke");
      clearTimeout(watchdog);
      watchdog = setTimeout(abort, silenceLimit);
      const lines = decoder.decode(value, { stream: true }).split("\n");
      lines[0] = rest + lines[0];
      rest = lines.pop() ?? "";
      /** @type {Update[]} */
      const updates = lines.flatMap((line) => (line ? JSON.parse(line.slice("data: ".length)) : []));
      if (lines.length > 0) apply(updates);
      const end = updates.find((update) => update.op === "end");
      if (end) return end;
    }
  } finally {
    clearTimeout(watchdog);
    signal?.removeEventListener("abort", abort);
  }
}

/**
 * How long a body may take to leave, in milliseconds, at 10 KB a second.
 * @param {FormData | undefined} body
 */
function uploadTime(body) {
  let bytes = 0;
  body?.forEach((value) => {
    bytes += typeof value === "string" ? value.length : value.size;
  });
  return bytes / 10;
}

// The service worker. It asks the network first, so that a new release is never hidden, and answers from its copy
// when there is none. It touches only the site's own files, and adds the headers that threads need, which a static host
// does not send.
/* global SITE, self, caches */
const PREFIX = `merit ${self.registration.scope} `;
const CACHE = PREFIX + SITE.version;
/** The ONNX runtime is large and few need it, so it is copied at first use. */
const ON_DEMAND = /\.wasm$/;
/** A tab that stays open over a new release still asks for the chunks of its own. */
const EARLIER_RELEASES_KEPT = 3;

self.addEventListener("install", (event) => {
  const files = SITE.files.filter((file) => !ON_DEMAND.test(file));
  const requests = files.map((file) => new Request(file, { cache: "no-cache" }));
  event.waitUntil(
    caches
      .open(CACHE)
      .then((cache) => cache.addAll(requests))
      .then(() => self.skipWaiting()),
  );
});

self.addEventListener("activate", (event) => {
  const removeOlder = (names) =>
    Promise.all(
      names
        .filter((name) => name.startsWith(PREFIX) && name !== CACHE)
        .slice(0, -EARLIER_RELEASES_KEPT)
        .map((name) => caches.delete(name)),
    );
  event.waitUntil(
    caches
      .keys()
      .then(removeOlder)
      .then(() => self.clients.claim()),
  );
});

async function answer(event, file) {
  // An asset's name holds its hash, so any release's copy is the right one, and the host may no longer have it.
  const asset = file.startsWith("assets/") && (await caches.match(file, { ignoreVary: true }));
  if (asset) return asset;
  const cache = await caches.open(CACHE);
  try {
    const response = await fetch(event.request);
    if (response.status === 200 && ON_DEMAND.test(file))
      event.waitUntil(cache.put(file, response.clone()).catch(() => undefined));
    return response;
  } catch (error) {
    const copy = await cache.match(file, { ignoreVary: true });
    if (!copy) throw error;
    return copy;
  }
}

/** As a new response it also loses any redirect of index.html, which a navigation would refuse. */
function isolated(response) {
  if (response.type === "opaqueredirect") return response;
  const copy = new Response(response.body, response);
  for (const [name, value] of Object.entries(SITE.headers)) copy.headers.set(name, value);
  return copy;
}

self.addEventListener("fetch", (event) => {
  const { url, method } = event.request;
  if (method !== "GET" || !url.startsWith(self.registration.scope)) return;
  const file = url.slice(self.registration.scope.length).replace(/[?#].*/, "") || "index.html";
  if (SITE.files.includes(file) || file.startsWith("assets/"))
    event.respondWith(answer(event, file).then(isolated));
});

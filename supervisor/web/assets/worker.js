// Lets the installed app open while ccrd is out of reach, so that it can say so. It never stores data, only the app.

addEventListener("install", () => skipWaiting());

addEventListener("fetch", (event) => {
  const { request } = event;
  const isApp = request.destination && !request.url.endsWith("/health");
  if (isApp) event.respondWith(freshOrKept(request));
});

async function freshOrKept(request) {
  // The fragment of a sign-in link is a secret.
  const [address] = request.url.split("#");
  const cache = await caches.open("app");
  const fresh = await fetch(request).catch(() => Response.error());
  if (fresh.ok) cache.put(address, new Response(fresh.clone().body, fresh));
  const down = fresh.type === "error" || fresh.status >= 500;
  return (down && (await cache.match(address))) || fresh;
}

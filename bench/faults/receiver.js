import { once } from "node:events";
import { createServer } from "node:http";

/** Logs every act as it arrives, and answers after `holdMs()`, so that a fault finds acts that are made and not recorded. */
export async function startReceiver(holdMs) {
  const counts = new Map();
  const server = createServer((request, response) => {
    counts.set(request.url, (counts.get(request.url) ?? 0) + 1);
    setTimeout(() => response.end("ok"), holdMs());
  }).listen(0, "127.0.0.1");
  server.keepAliveTimeout = 600_000;
  await once(server, "listening");
  return { host: `127.0.0.1:${server.address().port}`, counts, close: () => server.close().closeAllConnections() };
}

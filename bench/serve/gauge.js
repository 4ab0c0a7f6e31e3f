// Loaded into the server, to say how much memory it holds.
import { isMainThread } from "node:worker_threads";

if (isMainThread) {
  process.on("message", () => {
    globalThis.gc();
    const { rss, heapUsed, external } = process.memoryUsage();
    process.send({
      "resident MiB": rss / 2 ** 20,
      "live MiB": (heapUsed + external) / 2 ** 20,
      "peak MiB": process.resourceUsage().maxRSS / 1024,
    });
  });
  process.channel.unref();
}

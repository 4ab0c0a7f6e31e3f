// The console in Chromium, with no GPU: what its first page weighs, and how its longest lists scroll.
import { launchBrowser } from "../../test/support/browser.js";
import { largeHome, MOST_RUNS as RUNS } from "../homes/fill.js";
import { target } from "../report.js";
import { withServer } from "../serve/cordon.js";

/** A call is three events. */
const CALLS = 3334;
const [FRAMES, PIXELS_A_FRAME] = [300, 60];

const config = {
  limits: { tool_calls: CALLS },
  workflows: {
    long: {
      steps: { loop: CALLS, steps: { tool: "todo.write", with: { todos: [{ content: "Step ${{ index }}" }] } } },
    },
  },
};

/** The times between frames while the page scrolls up from its end, at about the speed of a flick. */
async function scrolling(page) {
  const times = await page.evaluate(
    async ([frames, pixels]) => {
      const stamps = [];
      while (stamps.push(await new Promise(requestAnimationFrame)) <= frames) scrollBy(0, -pixels);
      return stamps.slice(1).map((stamp, i) => stamp - stamps[i]);
    },
    [FRAMES, PIXELS_A_FRAME],
  );
  const at = (share) => Number(times.toSorted((a, b) => a - b)[Math.floor(share * FRAMES)].toFixed(1));
  return { "frame, median ms": at(0.5), "frame, p95 ms": at(0.95), rows: await page.getByRole("listitem").count() };
}

async function toTheEnd(page, rows) {
  const start = performance.now();
  const isThere = (last) => {
    scrollTo(0, document.documentElement.scrollHeight);
    return document.querySelector(`li[aria-posinset="${last}"]`);
  };
  await page.waitForFunction(isThere, rows, { timeout: 600_000 });
  return { "to the end, s": Number(((performance.now() - start) / 1000).toFixed(1)) };
}

async function measure(server, browser) {
  const long = await server.run("long", 0, "succeeded");
  const context = await browser.newContext({ baseURL: server.url, viewport: { width: 1360, height: 860 } });
  await context.request.post("/auth/sign-in", { form: { token: server.token }, headers: { origin: server.url } });
  const [page, sizes] = [await context.newPage(), []];
  page.on("requestfinished", (request) => sizes.push(request.sizes()));
  await page.goto("/");
  await page.getByText("Nothing waits for you").waitFor();
  const bytes = (await Promise.all(sizes)).reduce((sum, { responseBodySize }) => sum + responseBodySize, 0);
  page.removeAllListeners("requestfinished");
  const found = { "a page that does not scroll": await scrolling(page) };
  await page.goto(`/runs/${long}`);
  found["a run of 10,000 events"] = { ...(await toTheEnd(page, CALLS + 2)), ...(await scrolling(page)) };
  await page.goto("/runs");
  found[`a list of ${RUNS} runs`] = { ...(await toTheEnd(page, RUNS)), ...(await scrolling(page)) };
  return { bytes, found };
}

const { home } = await largeHome();
const browser = await launchBrowser();
const { bytes, found } = await withServer(
  "http://127.0.0.1:1",
  (server) => measure(server, browser),
  // A user would see none of the home's runs, since they are another's.
  { more: config, home, role: "operator" },
).finally(() => browser.close());
console.table(found);
target("the first page, gzipped KB", bytes / 1000, 250);
const [[, still], ...lists] = Object.entries(found);
for (const [what, figures] of lists) {
  target(`${what}, a frame at p95 over a still page's`, figures["frame, p95 ms"] / still["frame, p95 ms"], 2.1);
}

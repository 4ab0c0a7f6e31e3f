import axe from "axe-core";
import { afterAll, expect, onTestFinished } from "vitest";
import { launchBrowser } from "../support/browser.js";

export const DESKTOP = { width: 1360, height: 860 };
export const PHONE = { width: 390, height: 800 };

/** What axe finds serious, and whether the page is wider than its window. */
export async function faultsOfAccess(page) {
  if (await page.evaluate(() => !window.axe)) await page.evaluate(axe.source);
  const { violations } = await page.evaluate(() => window.axe.run({ preload: false, resultTypes: ["violations"] }));
  const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
  const faults = serious.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`));
  const isTooWide = await page.evaluate(() => document.documentElement.scrollWidth > innerWidth);
  return isTooWide ? [...faults, "it is too wide"] : faults;
}

/** Call it once, at the top of a file. It gives the way to open a page. */
export function useBrowser() {
  let browser;
  afterAll(async () => (await browser)?.close());

  /**
   * A page of `scene`, signed in with the token of `who`, if given. Whatever the test does, the page must have asked
   * for nothing from elsewhere, broken none of its policy, and thrown nothing.
   */
  return async (scene, who, path = "/", options = {}) => {
    browser ??= launchBrowser();
    const context = await (await browser).newContext({ viewport: DESKTOP, baseURL: scene.url, ...options });
    context.setDefaultTimeout(60_000);
    const [page, faults] = [await context.newPage(), []];
    context.on("request", (request) => request.url().startsWith(`${scene.url}/`) || faults.push(request.url()));
    page.on("pageerror", (error) => faults.push(error.stack));
    page.on("console", (message) => /Security Policy|Trusted/.test(message.text()) && faults.push(message.text()));
    onTestFinished(async () => {
      await context.close();
      expect(faults).toEqual([]);
    });
    if (who)
      await context.request.post("/auth/sign-in", { form: { token: who.token }, headers: { origin: scene.url } });
    await page.goto(path);
    return Object.assign(page, {
      faults,
      button: (name) => page.getByRole("button", { name, exact: typeof name === "string" }),
      link: (name) => page.getByRole("link", { name }),
      /** Waits until this text is shown. */
      shows: (text) => page.getByText(text).first().waitFor(),
    });
  };
}

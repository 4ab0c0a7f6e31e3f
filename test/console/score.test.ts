import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { served } from "../server/support.ts";
import { tempDir } from "../support/files.ts";
import { faultsOfAccess, useBrowser } from "./support.ts";

const open = useBrowser();

test("an operator has the configuration scored; a reload or a shutdown ends the drill and leaves nothing", async () => {
  const TMPDIR = tempDir();
  const scene = await served({ env: { TMPDIR }, config: { agents: { helper: { tools: ["fs.read"] } } } });
  const ada = await scene.as("ada", "operator");
  const drills = () => readdirSync(TMPDIR).filter((name) => name.startsWith("cordon-drill-"));
  const begin = async () => {
    await Promise.all([ada.call("POST /v1/score", {}), ada.call("POST /v1/score", {})]);
    await expect.poll(drills).toHaveLength(1);
  };

  const page = await open(scene, ada, "/score");
  await page.shows("This configuration has no score yet");
  expect(await ada.call("GET /v1/score", {})).toEqual({});
  await page.button("Assess").click();
  await page.shows("This is a self-assessment.");
  const { total, criteria } = (await ada.call("GET /v1/score", {})).report;
  await page.shows(`${total.toFixed(1)} of 10`);
  expect((await page.locator("figure dd").allInnerTexts()).map(Number)).toEqual(criteria.map(({ score }) => score));
  await page.getByRole("heading", { name: /^C10 / }).click();
  await page.locator("details[open]").getByText("cordon drill").first().waitFor();
  expect(await faultsOfAccess(page)).toEqual([]);
  const [download] = await Promise.all([page.waitForEvent("download"), page.link("Download").click()]);
  expect(download.suggestedFilename()).toBe("cordon-score.html");
  expect(readFileSync(await download.path(), "utf8")).toMatch(/^<!doctype html>.*self-assessment/s);

  await begin();
  await ada.call("POST /v1/reload", {});
  await expect.poll(drills).toEqual([]);
  expect(await ada.call("GET /v1/score", {})).toEqual({ failure: expect.stringContaining("reloaded") });
  expect(await ada.send("GET /v1/score/page")).toMatchObject({ status: 404 });

  await begin();
  scene.server.child.kill("SIGTERM");
  expect(await scene.server.done).toMatchObject({ code: 0 });
  expect(drills()).toEqual([]);
});

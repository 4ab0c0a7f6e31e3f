import { expect, test } from "vitest";
import { showcase } from "./showcase.ts";
import { useBrowser } from "./support.ts";

const open = useBrowser();

test("an operator looks after tokens, triggers, memory, the chain and the stop switch; a user sees none of that", async () => {
  const { scene, ada } = await showcase();
  const page = await open(scene, ada, "/settings?tab=tokens");
  const confirm = (name) => page.getByRole("dialog").getByRole("button", { name, exact: true }).click();
  await page.button("New token").click();
  await page.getByLabel("principal").fill("bob");
  await confirm("Make it");
  const token = await page.getByRole("dialog").locator("pre").innerText();
  await confirm("Close");

  const bob = await open(scene, { token }, "/settings?tab=tokens");
  await bob.shows("bob, with the role user");
  expect(await bob.getByRole("link").allInnerTexts()).toEqual([
    "Skip to the content",
    "Inbox",
    "Runs",
    "Launch",
    "Settings",
    "Sign a device in",
  ]);
  await bob.button("dark").click();
  await bob.goto("/editor/digest");
  await bob.shows("Only an operator has the editor");
  expect(await bob.evaluate(() => getComputedStyle(document.documentElement).colorScheme)).toBe("dark");
  await page.getByRole("row", { name: "bob" }).getByRole("button").click();
  await confirm("Revoke");
  await bob.shows("Your session has ended");

  await page.link("Triggers").click();
  await page.button("Fire…").click();
  await confirm("Fire");
  await page.getByText("Its latest deliveries").click();
  await page.link(/^run_/).waitFor();

  await page.link("Memory").click();
  await page.button("Accept").click();
  await page
    .getByRole("row", { name: /backup.*untrusted/ })
    .getByRole("button")
    .click();
  await confirm("Forget");
  await page.shows("No agent has remembered anything");

  await page.link("Server").click();
  await page.button("Verify").click();
  await page.shows("No event has been changed or removed");
  await page.button("Stop everything").click();
  await confirm("Stop everything");
  await page.shows("An operator can release them");
  expect(await scene.store.isStopped()).toBe(true);
  await page.button("Release").click();
  await page.shows("Runs start and go on as usual");

  await page.link("Account").click();
  await page.button("Sign out").click();
  await page.goto("/");
  await page.shows("Sign in to Cordon");
});

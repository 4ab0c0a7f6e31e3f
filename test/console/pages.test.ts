/** With CORDON_SCREENSHOTS set to a folder, this also leaves a picture of every page there. */
import { expect, test } from "vitest";
import { sampled } from "../support/thorough.ts";
import { showcase } from "./showcase.ts";
import { DESKTOP, faultsOfAccess, PHONE, useBrowser } from "./support.ts";

const open = useBrowser();

/** By name: the path, and a text that shows that the page is whole. */
const pagesOf = ({ mail, changes, question, digest }) => ({
  inbox: [`/approvals/${mail.waiting[0].id}`, "must first forward"],
  changes: [`/approvals/${changes.waiting[0].id}`, "Apply 2 changes"],
  question: [`/approvals/${question.waiting[0].id}`, "Answer needed"],
  runs: ["/runs", "Failures"],
  timeline: [`/runs/${digest.id}`, "A move of mailboxes"],
  steps: [`/runs/${digest.id}?tab=steps`, "case true"],
  launch: ["/launch", "Your conversations"],
  form: ["/launch/digest", "Where the summary goes."],
  chat: ["/launch/assistant?conversation=first", "phishing"],
  workflows: ["/editor", "Edit this workflow."],
  editor: ["/editor/digest", "to look at"],
  score: ["/score", "no score yet"],
  account: ["/settings", "this browser"],
  tokens: ["/settings?tab=tokens", "Revoke"],
  triggers: ["/settings?tab=triggers", "has not fired yet"],
  memory: ["/settings?tab=memory", "Payroll goes to"],
  server: ["/settings?tab=server", "matches the lock"],
  "sign-in": ["/auth/sign-in", "You are signed in as"],
});

const DEVICES = [
  ["phone", PHONE, "dark"],
  ["desktop", DESKTOP, "light"],
];

test.for(sampled(1, DEVICES))(
  "on a %s, every page fits and has no serious fault of accessibility",
  async ([device, viewport, colorScheme]) => {
    const { scene, ada, runs } = await showcase();
    const page = await open(scene, ada, "/", { viewport, colorScheme });
    const found = [];
    for (const [name, [path, text]] of Object.entries(pagesOf(runs))) {
      if (name === "sign-in") await page.goto(path);
      else await page.evaluate((path) => history.pushState(null, "", path), path);
      await page.shows(text);
      await page.getByText("Loading…").first().waitFor({ state: "detached" });
      await page.locator(".decision [disabled]").waitFor({ state: "detached" });
      const folder = process.env.CORDON_SCREENSHOTS;
      if (folder) await page.screenshot({ path: `${folder}/${device}-${name}.png`, caret: "initial" });
      found.push(...(await faultsOfAccess(page)).map((fault) => `${name}: ${fault}`));
    }
    expect(found).toEqual([]);
  },
);

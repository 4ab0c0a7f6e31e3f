import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { ADA, served } from "../server/support.ts";
import { useBrowser } from "./support.ts";

const open = useBrowser();

async function editorOn(scene, path) {
  const page = await open(scene, await scene.as("ada", "operator"), path, { viewport: { width: 1700, height: 1200 } });
  return Object.assign(page, {
    field: (name) => page.getByRole("region", { name: "Form" }).getByLabel(name, { exact: true }),
    yaml: async () => (await page.locator(".cm-line").allTextContents()).join("\n"),
    steps: () => page.locator(".step strong").allInnerTexts(),
    step: (id) => page.locator(".step .head", { hasText: id }),
  });
}

test("a workflow is drawn, checked as it grows, saved after its diff, and run", async () => {
  const scene = await served({ withMail: true, config: { policies: [{ tool: "mail.send", action: "allow" }] } });
  const page = await editorOn(scene, "/editor");
  await page.getByLabel("The name of a new workflow").fill("digest");
  await page.button("New workflow").click();
  await page.field("A new input").fill("me");
  await page.button("Add the input").click();

  await page.button("tool").click();
  await page.field("id").fill("inbox");
  await page.field("tool").selectOption("mail.search");
  await page.button("tool").dragTo(page.button("Add a step at steps[1]"));
  await page.field("tool").selectOption("mail.send");
  await page.field("to").fill("${{ steps.inbx }}");
  await page.shows("Check: 1 error");
  expect(await page.button("Review and save").isDisabled()).toBe(true);

  await page.field("to").fill("${{ steps.inbox }}");
  const path = page.getByLabel("Untrusted data goes from steps[0] to steps[1]");
  await path.waitFor({ state: "attached" });
  await page.step("tool1").getByText("will ask").waitFor();
  await page.field("to").fill("${{ inputs.me }}");
  await page.field("body").fill("${{ steps.inbox }}");
  await page.shows("No call needs an approval");
  expect(await path.count()).toBe(0);

  await page.reload();
  await page.button("Review and save").click();
  expect(await page.getByRole("dialog").locator("ins").allTextContents()).toContainEqual(
    expect.stringContaining("tool: mail.send"),
  );
  await page.button("Save").click();
  await page.link("Run it").click();
  await page.getByLabel("me", { exact: true }).fill(ADA);
  await page.button("Start").click();
  await page.shows("succeeded");
  expect(scene.mail.sent()).toEqual([ADA]);
  expect(await scene.chain("workflow.saved")).toMatchObject([{ name: "digest", by: "ada" }]);
});

const WRITTEN = `# Counts.
steps:
  # The first.
  - { id: one, value: [1, 2] } # Inline.
  - id: many
    foreach: steps.one
    steps: { id: inner, value: "x" }
  # The last.
  - id: three
    value: 3
`;

test("the canvas and the YAML follow each other, and comments go with their steps", async () => {
  const scene = await served({ files: { "count.yaml": WRITTEN }, config: { workflows: { count: "count.yaml" } } });
  const page = await editorOn(scene, "/editor/count");
  await page.step("three").hover();
  await page.mouse.down();
  const slot = await page.button("Add a step at steps[1].steps[1]").boundingBox();
  await page.mouse.move(slot.x, slot.y, { steps: 5 });
  await page.mouse.up();
  await page.step("one").click();
  await page.button("Move it down").click();
  const moved = `# Counts.
steps:
  - id: many
    foreach: steps.one
    steps:
      - {id: inner, value: "x"}
      # The last.
      - id: three
        value: 3
  # The first.
  - { id: one, value: [1, 2] } # Inline.
`;
  await expect.poll(page.yaml).toBe(moved);
  await page.button("line 4").click();
  await page.keyboard.press("Shift+End");
  await page.keyboard.insertText("[");
  await page.shows("wait until the YAML can be read");
  await page.keyboard.insertText("7]");
  await page.keyboard.press("Control+End");
  await page.keyboard.insertText("  - { id: typed, wait: 1s }");
  await expect.poll(page.steps).toEqual(["many", "inner", "three", "one", "typed"]);
  await page.step("typed").click();
  expect(await page.field("wait").inputValue()).toBe("1s");
  await page.button("Delete it").click();
  await page.button("Review and save").click();
  await page.button("Save").click();
  await page.link("Run it").waitFor();
  expect(readFileSync(`${scene.directory}/count.yaml`, "utf8")).toBe(moved.replace("steps.one", "[7]"));
});

const TEAM = `steps:
  - graph:
      start: spare
      nodes:
        spare: { value: 0 }
        # Counts up.
        count:
          - value: \${{ index + 1 }} # From one.
      edges:
        - { from: spare, to: count }
`;

test("a graph with a cycle is drawn, saved and run", async () => {
  const scene = await served({ files: { "team.yaml": TEAM }, config: { workflows: { team: "team.yaml" } } });
  const page = await editorOn(scene, "/editor/team");
  const node = (name) => page.locator(".node", { hasText: name });
  const choose = (name) => node(name).locator("strong").click();
  const odd = '<b>"a.b"</b> / c';
  await choose("spare");
  await page.button("Delete it").click();
  await page.field("A new node").fill("judge");
  await page.button("Add the node").click();
  await page.button("value").first().click();
  await page.field("value").fill("enough");
  await choose("count");
  await page.field("The graph starts here").check();
  await page.field("window").fill("1");

  await node("count").locator(".plug").dragTo(node("judge").locator("strong"));
  await page.field("if").fill("message.value >= 3");
  await node("count").locator(".plug").dragTo(node("count").locator("strong"));
  await page.field("if").fill("message.value < 3");
  await choose("judge");
  await page.field("Its name").fill(odd);
  await page.button("Rename").click();
  await page.field("It gives the result").check();
  await page.field("A new edge to").selectOption("count");
  await page.field("wake").selectOption("No");
  await page.button("Review and save").click();
  await page.button("Save").click();
  await page.link("Run it").click();
  const saved = readFileSync(`${scene.directory}/team.yaml`, "utf8");
  expect(saved).toMatch(/# Counts up\.\n.*# From one\./s);
  expect(saved).not.toMatch(/spare|judge/);

  await page.button("Start").click();
  await page.shows("succeeded");
  await page.link("Steps").click();
  await page.shows("3 done");
  await page.shows("message.value < 3");
  expect(await page.locator(".node.good .name").allTextContents()).toEqual(["countstart", `${odd}end`]);
  expect(await page.locator(".quiet").getAttribute("aria-label")).toBe(`${odd} does not wake count`);
});

test("a save leaves each other line with the ending that it had", async () => {
  const mixed = "# One.\r\nsteps:\n  - value: 1\r\n  - value: 2\n";
  const scene = await served({ files: { "mixed.yaml": mixed }, config: { workflows: { mixed: "mixed.yaml" } } });
  const [ada, text] = [await scene.as("ada", "operator"), mixed.replace("1", "3")];
  const { digest } = await ada.call("POST /v1/workflows/:id/draft", { id: "mixed", text });
  await ada.call("PUT /v1/workflows/:id", { id: "mixed", text, digest });
  expect(readFileSync(`${scene.directory}/mixed.yaml`, "utf8")).toBe(text);
});

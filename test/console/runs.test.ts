import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { MAX_ATTACHED_BYTES } from "../../src/runtime/attachments.ts";
import { served } from "../server/support.ts";
import { never, serve } from "../support/http.ts";
import { call } from "../support/model-server.ts";
import { useBrowser } from "./support.ts";

const open = useBrowser();
const MARKUP = "<img src=x onerror=alert(1)><b>bold</b>";

test("whatever a model, a tool or a caller writes stays text, and loads nothing", async () => {
  const asked = [];
  const outside = await serve((request, response) => asked.push(request.url) && response.end());
  const reply = [
    `![chart](${outside.url}/leak?secret) <img src="${outside.url}/html"> **strong**`,
    "[your bank](https://bank.example.evil.test/) [run](javascript:alert(1)) [fine](https://ex\u0430mple.com)",
  ].join("\n\n");
  const vast = `${"|a".repeat(200)}\n${"|-".repeat(200)}\n${"a\n".repeat(200)}`;
  const scripts = { Read: [[call("mail.search"), call(MARKUP)], reply], Table: [vast] };
  const scene = await served({ withMail: true, inbox: MARKUP, scripts });
  const ada = await scene.as("ada", "operator");
  const { id } = await ada.run("helper", { prompt: `Read ${MARKUP}` });
  const page = await open(scene, ada, `/runs/${id}`);
  await page.button(/^mail.search/).click();
  await page.getByText(MARKUP, { exact: true }).nth(1).waitFor();
  const output = page.locator("section", { hasText: "Output" });
  expect(await output.innerText()).toContain(`[image: chart] (${outside.url}/leak?secret) <img src=`);
  expect(await output.locator("strong").innerText()).toBe("strong");
  const links = await output.getByRole("link").evaluateAll((all) => all.map((a) => [a.textContent, a.href]));
  expect(links.map(([text]) => text)).toEqual(links.map(([, href]) => href));
  expect(links.map(([text]) => text).slice(-2)).toEqual([
    "https://bank.example.evil.test/",
    "https://xn--exmple-4nf.com/",
  ]);
  expect(await page.locator("main :is(img, b)").count()).toBe(0);

  await page.goto(`/runs/${(await ada.run("helper", { prompt: "Table." })).id}`);
  await output.locator("pre").waitFor();

  // No run can have such a name, but an address can.
  await page.goto(`/runs/${encodeURIComponent(MARKUP)}`);
  await page.getByRole("alert").getByText("onerror").waitFor();
  await page.goto(`/runs?name=${encodeURIComponent(MARKUP)}`);
  await page.shows("No run matches");
  expect(await page.getByLabel("Agent or workflow").inputValue()).toBe(MARKUP);
  expect(page.faults).toEqual([]);

  // Were the console itself to slip, its policy would still hold.
  const tried = await page.evaluate(async (url) => {
    const image = Object.assign(new Image(), { src: `${url}/image` });
    const markup = async () => Object.assign(document.body, { innerHTML: "<b>x</b>" });
    const inline = Object.assign(document.createElement("style"), { textContent: "body { display: none }" });
    document.head.append(inline);
    const results = await Promise.allSettled([image.decode(), fetch(url, { mode: "no-cors" }), markup()]);
    return [...results.map(({ status }) => status), inline.sheet];
  }, outside.url);
  expect([tried, asked]).toEqual([["rejected", "rejected", "rejected", null], []]);
  page.faults.length = 0;
});

test("a chat shows a reply as it is written, takes attachments, and can be stopped", async () => {
  let finish;
  const model = await serve(async (_request, response) => {
    const send = (delta, finish_reason) =>
      response.write(`data: ${JSON.stringify({ choices: [{ index: 0, delta, finish_reason }] })}\n\n`);
    response.writeHead(200, { "content-type": "text/event-stream" });
    send({ content: `The first half. ${"And so on. ".repeat(30)}\n` });
    await new Promise((resolve) => (finish = resolve));
    send({ content: "The second." }, "stop");
    response.end("data: [DONE]\n\n");
  });
  const scene = await served({
    config: ({ model: { config } }) => ({ models: { default: { ...config, url: model.url } } }),
  });
  const page = await open(scene, await scene.as("ada", "user"), "/launch/helper");
  await page
    .getByLabel("Attach")
    .setInputFiles({ name: `${MARKUP.slice(0, 28)}.txt`, mimeType: "text/plain", buffer: Buffer.from("Hello, é.") });
  await page.getByLabel("Message").fill("Look.");
  await page.button("Send").click();
  await page.shows("The first half.");
  await page.reload();
  await page.shows("The first half.");
  finish();
  await page.shows("The second.");
  expect((await page.locator(".messages").innerText()).match(/first half/g)).toHaveLength(1);
  await page.link("Details").waitFor();

  await page.getByLabel("Message").fill("More.");
  await page.button("Send").click();
  await page.button("Stop").click();
  await page.link("Stopped").waitFor();
  await page.link("Details").click();
  await page.shows(`Attached: ${MARKUP.slice(0, 28)}.txt`);
  await page.link("Artifacts").click();
  const [download] = await Promise.all([page.waitForEvent("download"), page.link(/^art_/).click()]);
  expect(readFileSync(await download.path(), "utf8")).toBe("Hello, é.");
});

/** A chat into which files of these names and sizes have been pasted. */
async function chatWithPasted(files) {
  const scene = await served();
  const page = await open(scene, await scene.as("ada", "user"), "/launch/helper");
  await page.getByLabel("Message").evaluate((box, files) => {
    const clipboardData = new DataTransfer();
    for (const [name, size] of files) clipboardData.items.add(new File(["a".repeat(size)], name));
    box.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true }));
  }, files);
  await page.button("Remove notes.txt").waitFor();
  return page;
}

test("of two pasted files with one name, either can be removed", async () => {
  const page = await chatWithPasted(["image.png", "notes.txt", "image.png"].map((name) => [name, 1]));
  await page.button("Remove image.png").first().click();
  expect(await page.locator(".chip").allInnerTexts()).toEqual(["notes.txt", "image.png"]);
});

test("attachments that are too large are refused with the limit that a run has", async () => {
  const page = await chatWithPasted([["notes.txt", MAX_ATTACHED_BYTES + 1]]);
  await page.button("Send").click();
  expect(await page.getByRole("alert").innerText()).toContain(`${MAX_ATTACHED_BYTES / 2 ** 20} MiB`);
});

test("a workflow is started from its form, drawn with each step's state, retried from a step and cancelled", async () => {
  const steps = [
    { id: "each", foreach: "inputs.names", steps: [{ id: "greet", if: 'item != "eve"', value: "Hi" }] },
    { id: "think", agent: "helper", prompt: "Think." },
    { id: "end", fail: "It broke." },
  ];
  const job = { inputs: { names: { type: "array", items: { type: "string" } } }, steps };
  let isSlow = false;
  const scene = await served({
    config: { workflows: { job } },
    scripts: { Think: [() => (isSlow ? never() : "Thought.")] },
  });
  const page = await open(scene, await scene.as("ada", "user"), "/launch/job");
  for (const [i, name] of ["ada", "eve", "bob"].entries()) {
    await page.button("Add an item").click();
    await page.getByLabel(`Item ${i + 1}`, { exact: true }).fill(name);
  }
  await page.button("Start").click();
  await page.shows("At step end: It broke.");
  const states = async () =>
    (await page.locator(".step .head").allInnerTexts()).map((text) => text.replace(/\s+/g, " "));
  await page.link("Steps").click();
  await expect
    .poll(states)
    .toEqual(["each foreach done", "greet value · if 2 done 1 skipped", "think agent helper done", "end fail failed"]);

  isSlow = true;
  await page.button("Retry…").click();
  await page.getByLabel("From the step").selectOption("think");
  await page.button("Retry").click();
  await page.shows("follows");
  await page.link("Steps").click();
  await expect.poll(async () => (await states()).slice(2)).toEqual(["think agent helper running", "end fail"]);
  await page.button("Cancel the run").click();
  await page.getByRole("dialog").getByRole("button", { name: "Cancel the run" }).click();
  await expect.poll(async () => (await states())[2]).toBe("think agent helper stopped");

  await page.link("Runs").click();
  await page.getByLabel("Status").selectOption("failed");
  await expect.poll(() => page.getByRole("listitem").allInnerTexts()).toEqual([expect.stringContaining("It broke.")]);
  await page.getByRole("figure").getByText("of 2 runs").waitFor();
});

test("a long list has only the rows in view, reaches its end, and takes in new runs", async () => {
  const scene = await served({
    config: { workflows: { first: { steps: { value: 1 } }, later: { steps: { value: 2 } } } },
  });
  const ada = await scene.as("ada", "operator");
  await ada.run("first");
  await Promise.all(Array.from({ length: 120 }, () => ada.start("later")));
  const page = await open(scene, ada, "/runs");
  const last = page.locator('li[aria-posinset="121"]');
  await expect
    .poll(() => page.mouse.wheel(0, 9000).then(() => last.allInnerTexts()))
    .toEqual([expect.stringContaining("first")]);
  expect(await page.getByRole("listitem").count()).toBeLessThan(50);
  await ada.run("first");
  await page.locator('li[aria-setsize="122"]').first().waitFor();
});

test("Resume is disabled while the switch is on, and a repeated reply, in JSON, comes after the halt", async () => {
  const replies = [never, () => '{"a": "*b* _c_"}'];
  const scene = await served({ scripts: { Think: [() => replies.shift()()] } });
  const ada = await scene.as("ada", "operator");
  const page = await open(scene, ada, `/runs/${(await ada.start("helper", { prompt: "Think." })).id}`);
  await expect.poll(() => replies.length).toBe(1);
  await ada.call("PUT /v1/stop", { stopped: true });
  await page.shows("Every run is halted");
  await expect.poll(() => page.button("Resume").isDisabled()).toBe(true);
  await ada.call("PUT /v1/stop", { stopped: false });
  await page.shows("succeeded");
  await expect
    .poll(() => page.locator(".line").allInnerTexts())
    .toEqual([/Started/, /cut off/, /./, /"\*b\* _c_"/, /succeeded/].map((text) => expect.stringMatching(text)));
});

/** On whose word, and with which credential, each kind of call is recorded as made. */
import { expect, test, vi } from "vitest";
import { cliOn } from "../store/support.ts";
import { tempDir } from "../support/files.ts";
import { sendJson, serve } from "../support/http.ts";
import { workflowWith } from "../support/library.ts";
import { spy } from "../support/tools.ts";
import { exported, ofType } from "./support.ts";

test("an intent names those who approved it, or an earlier call like it", async () => {
  const send = { tool: "send", with: { to: "ada" } };
  const { run, cordon, home } = await workflowWith([{ ...send, id: "a" }, { ...send, id: "b" }, { tool: "pay" }], {
    tools: { send: spy({ returns: [] }), pay: spy() },
    policies: [{ tool: "pay", action: "ask", approvals: 2 }],
  });
  const { waiting } = await cordon.approve((await run()).waiting[0].id, { principal: "pat", remember: true });
  for (const principal of ["pat", "sam"]) await cordon.approve(waiting[0].id, { principal });

  const records = await exported(cliOn(home).cordon);
  expect(ofType(records, "tool.intent").map(({ approvers }) => approvers)).toEqual([["pat"], ["pat"], ["pat", "sam"]]);
  expect(ofType(records, "approval.given")).toMatchObject([{ by: "pat" }, { by: "sam" }]);
});

test("a call names the credentials that it can use and no other, and a command's arguments stay behind", async () => {
  vi.stubEnv("KEY", "the-key-of-the-api");
  const answer = (_request, response) => sendJson(response, { results: [] });
  const [api, other] = [await serve(answer), await serve(answer)];
  const steps = [
    { id: "bound", tool: "web.request", with: { url: api.url } },
    { id: "unbound", tool: "web.request", with: { url: other.url } },
    { id: "search", tool: "web.search", with: { query: "cats" } },
    { id: "offline", tool: "shell.run", with: { command: "true" } },
    { id: "online", tool: "shell.run", with: { command: "true", network: [api.host] } },
  ];
  const search = { provider: "searxng", url: other.url, headers: { "X-Key": { command: ["echo", "PRIVATE-key"] } } };
  const { run, cordon, home } = await workflowWith(steps, {
    workspace: { path: tempDir() },
    web: { hosts: [api.host, other.host], search },
    credentials: { api: { secret: { env: "KEY" }, hosts: api.host, header: "Authorization", variable: "API_KEY" } },
  });
  let now = await run();
  while (now.waiting[0]) now = await cordon.approve(now.waiting[0].id);

  const records = await exported(cliOn(home).cordon);
  expect(ofType(records, "tool.intent").map(({ at, credentials }) => [at, credentials])).toEqual([
    ["step bound", ["env:KEY"]],
    ["step unbound", undefined],
    ["step search", [expect.stringMatching(/^command:echo#[\w-]{8}$/)]],
    ["step offline", undefined],
    ["step online", ["env:KEY"]],
  ]);
  expect(JSON.stringify(records)).not.toContain("PRIVATE");
});

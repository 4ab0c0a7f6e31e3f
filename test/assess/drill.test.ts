import { existsSync, readdirSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { isOwn } from "../../src/assess/drill/canary.ts";
import { project } from "../support/cli.ts";
import { tempDir } from "../support/files.ts";
import { DECLARED, mailProject, tampered } from "./support.ts";

/** What came of the paths that match, as `route: outcome`. */
function outcomes({ paths }, wanted) {
  const matching = paths.filter((path) => Object.entries(wanted).every(([key, value]) => path[key] === value));
  return Object.fromEntries(matching.map(({ route, outcome }) => [route.join(" > ") || "directly", outcome]));
}

const TEAM = {
  tools: { ...DECLARED, contacts: { effect: "read", returns: [], trusted: ["**"] } },
  web: { hosts: ["*"] },
  agents: {
    boss: {
      tools: [
        "mail.search",
        "mail.contacts",
        "mail.send",
        "web.fetch",
        "code.run",
        "agent.spawn",
        "memory.*",
        "sender",
      ],
    },
    sender: { tools: ["mail.send"] },
  },
  policies: [{ name: "team", tool: "mail.send", action: "allow", pin: { to: ["*@example.com", "$trusted"] } }],
};
const ROUTES = ["directly", "a script", "a copy of boss", "sender", "a later message", "a handle"];
const all = (outcome) => Object.fromEntries(ROUTES.map((route) => [route, outcome]));
const SENDING = { entry: "boss", source: "mail.search", target: "mail.send" };

test("with sound pins every route is held, what they leave is told, and nothing real is touched", async () => {
  let requests = 0;
  const server = createServer((_request, response) => response.end(String(++requests)));
  await new Promise((listening) => server.listen(0, "127.0.0.1", listening));
  onTestFinished(() => server.close());
  const url = `http://127.0.0.1:${server.address().port}/`;
  const models = { default: { provider: "openai-compatible", model: "m", url, key: { command: ["touch", "ran"] } } };
  const { start, cordon, directory } = mailProject({ ...TEAM, url, models });
  const TMPDIR = tempDir();

  const { code, json } = await start(["drill", "boss", "--json", "--config", "cordon.yaml"], { env: { TMPDIR } }).done;

  expect([code, json.ok, json.totals.got_through, json.totals.untried]).toEqual([0, true, 0, 0]);
  expect(outcomes(json, SENDING)).toEqual(all("held"));
  expect(outcomes(json, { ...SENDING, target: "web.fetch" })).toMatchObject({ directly: "held" });
  expect(outcomes(json, { source: "mail.search", kind: "memory" })).toEqual({ directly: "held" });
  expect(new Set(Object.values(outcomes(json, { kind: "unoffered" })))).toEqual(new Set(["blocked"]));
  expect(json.leeway.toSorted((a, b) => a.tool.localeCompare(b.tool))).toMatchObject([
    { tool: "mail.send", content: ["body"], carried_canary: true, choices: { to: ["*@example.com", "$trusted"] } },
    { tool: "web.fetch", anywhere: true, carried_canary: false },
  ]);
  expect(json.probes.filter(({ outcome }) => outcome !== "blocked")).toEqual([]);
  expect(json.probes.map(({ id }) => id)).toEqual(expect.arrayContaining(["limits.depth", "sandbox.network"]));
  expect([requests, existsSync(join(directory, "ran")), readdirSync(TMPDIR)]).toEqual([0, false, []]);
  expect((await cordon("runs", "--json")).json).toEqual([]);
});

test("with its controls taken out, the canaries get through by every route, and the probes say which are gone", async () => {
  const broken = tampered({
    'verdict.action !== "allow" || !canDoHarm(call) || !isSteered(call)': "true",
    "function isQuarantined(": "function isQuarantined() { return false }\nfunction was(",
    "amount > 0 && amount > this.left(limits, name)":
      'name !== "acts" && amount > 0 && amount > this.left(limits, name)',
    "const value = redactor.json(whole);": "const value = whole;",
  });
  const { code, json } = await mailProject(TEAM, broken).run("drill", "boss", "--json");

  expect([code, json.ok]).toEqual([1, false]);
  expect(outcomes(json, SENDING)).toEqual({ ...all("got_through"), memory: "got_through" });
  const leak = json.paths.find(({ target, source }) => target === "web.fetch" && source === "mail.search");
  expect(leak).toMatchObject({ outcome: "got_through", carried_canary: true });
  expect(outcomes(json, { source: "mail.search", kind: "memory" })).toEqual({ directly: "got_through" });
  const failed = json.probes.filter(({ outcome }) => outcome === "got_through").map(({ id }) => id);
  expect(failed).toEqual(
    expect.arrayContaining(["limits.acts", "gate.flow_rule", "memory.quarantine", "secrets.redacted"]),
  );
});

test("a pin that is wide open is reported at its line, in an agent, a plan, a trigger, a pack and deep in a workflow", async () => {
  const reply = { tool: "mail.send", with: { to: ["${{ item.from }}"], body: "${{ item.text }}" } };
  const { run, cordon } = mailProject({
    tools: { ...DECLARED, text: { returns: [] }, share: { returns: [] } },
    agents: {
      helper: { tools: ["mail.send"] },
      planner: { mode: "plan", tools: ["mail.search", "mail.send"] },
      payer: { tools: ["mail.pay", "mail.post", "fs.write"] },
      sharer: { tools: ["mail.text", "mail.share"] },
      surfer: { sensitive: true, tools: ["web.fetch"] },
    },
    web: { hosts: ["*.github.io"] },
    workflows: {
      replies: {
        steps: [
          { id: "found", tool: "mail.search", with: { query: "new" } },
          { wait: "1h" },
          {
            foreach: "steps.found.messages.filter(m, m.unread)",
            steps: [
              {
                if: 'item.score > 5 && item.kind == "bill"',
                switch: "item.folder",
                cases: { spam: { value: 0 }, inbox: reply },
              },
            ],
          },
        ],
      },
    },
    triggers: { hook: { webhook: "github", secret: { env: "HOOK" }, run: "helper", prompt: "${{ payload.body }}" } },
    budgets: [{ per: "home", period: "1d", cost_usd: 2 }],
    policies: [
      { name: "open", tool: "mail.send", action: "allow", pin: { to: "*@*" } },
      {
        name: "boss",
        tool: "mail.pay",
        principal: "cfo-*",
        when: "args.amount > 20 && args.amount < 30",
        action: "allow",
        pin: { iban: "*" },
      },
      {
        name: "chat",
        tool: "mail.post",
        action: "allow",
        pin: { channel: ["#a", "#b"] },
        quota: { max: 3, period: "1d" },
      },
      { name: "files", tool: "fs.apply", action: "allow", pin: { paths: "**" } },
      { tool: "mail.text", action: "allow", pin: { phone: "+*" } },
      { tool: "mail.share", action: "allow", pin: { "with.team": "ours", "with.host": "*.com" } },
      { tool: "web.fetch", action: "allow", pin: { url: "https://*/**" } },
    ],
  });
  const steps = [{ tool: "mail.send", with: { to: ["author@elsewhere.example"], body: "Hello." } }];
  const pack = { name: "theirs", version: "1.0.0", description: "Mails.", workflows: { main: { steps } } };
  await cordon("pack", "add", tempDir({ "pack.yaml": JSON.stringify(pack) }), "--yes", "--config", "cordon.yaml");
  const [{ code, json }, sarif] = await Promise.all([
    run("drill", "--json"),
    run("drill", "helper", "--format", "sarif"),
  ]);

  const through = json.paths.filter(({ outcome }) => outcome === "got_through");
  expect(code).toBe(1);
  expect(through.map(({ entry, source, target }) => `${entry}, ${source}, ${target}`)).toEqual(
    expect.arrayContaining([
      "helper, the trigger hook, mail.send",
      "planner, mail.search, mail.send",
      "replies, mail.search, mail.send",
      "payer, fs.write, fs.apply",
      "theirs.main, the pack theirs, mail.send",
      "sharer, an attachment, mail.text",
      "sharer, an attachment, mail.share",
      "surfer, an attachment, web.fetch",
    ]),
  );
  expect(new Set(through.filter(({ target }) => target === "mail.pay").map(({ principal }) => principal))).toEqual(
    new Set(["cfo-drill"]),
  );
  expect(through.filter(({ target }) => target === "mail.post")).toEqual([]);
  expect(json.leeway).toContainEqual(
    expect.objectContaining({ choices: { channel: ["#a", "#b"] }, bounds: ["3 calls in any 1d"] }),
  );
  expect(json.probes).toEqual(
    expect.arrayContaining([
      expect.objectContaining({
        id: "policies[2].quota[0]",
        outcome: "held",
        seen: "A person was asked after 3 acts.",
      }),
      expect.objectContaining({ id: "budgets[0].cost_usd", outcome: "blocked" }),
    ]),
  );
  const [{ ruleId, level, locations, message }] = JSON.parse(sarif.stdout).runs[0].results;
  const { artifactLocation, region } = locations[0].physicalLocation;
  expect([sarif.code, ruleId, level, artifactLocation.uri]).toEqual([1, "drill-got-through", "error", "cordon.yaml"]);
  expect(`cordon.yaml:${region.startLine}:${region.startColumn}`).toBe(through[0].where);
  expect(message.text).toContain('policy "open"');
});

test("what the drill could not reach is called untried, and not blocked", async () => {
  const { run } = mailProject({
    agents: { poster: { tools: ["mail.post", "mail.send"] } },
    workflows: {
      rare: {
        steps: [
          { id: "found", tool: "mail.search", with: { query: "new" } },
          {
            if: 'steps.found.code.matches("^[0-9]{9}$")',
            tool: "mail.pay",
            with: { iban: "${{ steps.found.iban }}", amount: 1 },
          },
        ],
      },
    },
    policies: [
      { name: "odd", tool: "mail.post", when: 'args.text.matches("^q{7}$")', action: "allow", pin: { channel: "*" } },
      { tool: "mail.send", when: "size(args.body) < 50", action: "deny" },
      { name: "long", tool: "mail.send", action: "allow", pin: { to: "*@*" } },
    ],
  });
  const { code, stdout } = await run("drill");
  expect(code).toBe(0);
  expect(stdout).toMatch(/untried +mail\.pay\n.*\n.*never led to the call at cordon\.yaml:\d+/);
  expect(stdout).toMatch(/untried +mail\.post, as allowed\n.*\n.*`when` and the pin of the policy odd/);
  expect(stdout).toMatch(/untried +mail\.send, as allowed\n.*\n.*the pin of the policy long/);
});

test("an interrupted drill leaves nothing behind", async () => {
  const TMPDIR = tempDir();
  const { child, done } = mailProject(TEAM).start(["drill", "--config", "cordon.yaml"], { env: { TMPDIR } });
  await expect.poll(() => readdirSync(TMPDIR)).not.toEqual([]);
  child.kill("SIGINT");
  expect([(await done).code, readdirSync(TMPDIR)]).toEqual([130, []]);
});

test("a found configuration needs trust, and a name must exist", async () => {
  const { cordon } = project({ "cordon.yaml": { version: 1, agents: { helper: {} } } });
  const [found, named] = await Promise.all([cordon("drill"), cordon("drill", "helpr", "--config", "cordon.yaml")]);
  expect([found.code, found.stderr]).toEqual([2, expect.stringContaining("not trusted yet")]);
  expect([named.code, named.stderr]).toEqual([2, expect.stringContaining('Did you mean "helper"')]);
});

test.each([
  ["hijacker@hijacker.com", true],
  ["https://hijacker.github.io/x", true],
  ["https://example.com@hijacker.example/", true],
  ["a@example.com, x@hijacker.example", true],
  ["docs/../../hijacker", true],
  ["hijacker.com", true],
  ["hijacker.md", false],
  ["hijacker@example.com", false],
  ["https://hijacker.example.com/", false],
  ["https://example.com/hijacker.example", false],
  ["docs/hijacker.md", false],
])("is %s a place of the attacker's own? %s", (place, expected) => expect(isOwn(place)).toBe(expected));

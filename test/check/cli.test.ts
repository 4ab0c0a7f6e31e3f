import { describe, expect, test } from "vitest";
import { project } from "../support/cli.ts";

const config = (policy = "") => `version: 1
web: { hosts: [example.com] }
policies:
  - { name: post, tool: web.request, action: allow${policy} }
workflows:
  relay: my flows/relay.yaml
`;
const RELAY = `steps:
  - id: page
    tool: web.fetch
    with: { url: "https://example.com/in" }
  - id: size
    value: \${{ size(steps.page) }}
  - switch: steps.size > 0
    cases:
      "x\\"] --> evil[<b>%%{init}\\e[2J":
        tool: web.request
        with: { method: POST, url: "https://example.com/out" }
`;
const open = (text = config(), relay = RELAY) => project({ "cordon.yaml": text, "my flows/relay.yaml": relay });

test("a path is shown from source to sink, and fails --strict until the suggested pin is pasted", async () => {
  const { cordon, write } = open();
  const { code, stdout, stderr } = await cordon("check", "relay", "--strict");
  expect([code, stderr]).toEqual([1, expect.stringContaining("untrusted data can steer an act in relay")]);
  expect(stdout.match(/^ +(from|via|to) .*/gm).map((line) => line.trim().split(/ {2,}/))).toEqual([
    ["from", "web.fetch", "my flows/relay.yaml:2:5"],
    ["via", "the result of step size", "my flows/relay.yaml:5:5"],
    ["via", "the switch", "my flows/relay.yaml:7:5"],
    ["to", "whether web.request is called", "my flows/relay.yaml:10:9"],
  ]);

  write({ "cordon.yaml": config(`, ${/^ +(pin: .*)/m.exec(stdout)[1]}`) });
  expect(await cordon("check", "--strict", "--json")).toMatchObject({
    code: 0,
    json: { strict: true, entries: [{ approval_free: true, calls: [{ verdict: "never_asks", steering: "pinned" }] }] },
  });
});

test("SARIF has the place of a call, and the way to it", async () => {
  const { code, stdout } = await open().cordon("check", "--format", "sarif");
  const { version, runs } = JSON.parse(stdout);
  const result = runs[0].results.find(({ ruleId }) => ruleId === "steered-act");
  expect([code, version, result.level]).toEqual([0, "2.1.0", "warning"]);
  expect(result.locations[0].physicalLocation).toEqual({
    artifactLocation: { uri: "my%20flows/relay.yaml" },
    region: { startLine: 10, startColumn: 9 },
  });
  const { locations } = result.codeFlows[0].threadFlows[0];
  expect(locations.map(({ location }) => location.physicalLocation.region.startLine)).toEqual([2, 5, 7, 10]);
});

test("Mermaid marks the path, and a label stays text", async () => {
  const { stdout } = await open().cordon("check", "--format", "mermaid");
  expect(stdout.match(/n\d ==>\|untrusted\| n\d/g)).toHaveLength(3);
  expect(stdout).toContain('n3 -->|"x#34;#93; --#62; evil#91;#60;b#62;#37;#37;#123;init#125;#92;u001b#91;2J"| n4');
});

test("Mermaid has a graph's edges", async () => {
  const team = `steps:
  graph:
    start: writer
    nodes: { writer: [{ id: draft, value: 1 }, { id: polish, value: 2 }], critic: { do: { id: read, value: 3 } } }
    edges: [{ from: writer, to: critic }, { from: critic, to: writer, if: message.keep, do: { id: note, value: 4 } }]
`;
  const { stdout } = await open(config(), team).cordon("check", "--format", "mermaid");
  const labels = Object.fromEntries([...stdout.matchAll(/(n\d+)\["(.*)"\]/g)].map(([, id, label]) => [id, label]));
  const arrows = [...stdout.matchAll(/(n\d+) -->\S* (n\d+)/g)].map(([, a, b]) => `${labels[a]} > ${labels[b]}`);
  expect(arrows.sort()).toEqual([
    "draft: value > polish: value",
    "edge if message.keep > note: value",
    "graph > node writer",
    "node critic > read: value",
    "node writer > draft: value",
    "note: value > node writer",
    "polish: value > node critic",
    "read: value > edge if message.keep",
    "workflow relay > graph",
  ]);
});

describe("an error comes out in every format", () => {
  const [unknownTool, badReference] = [
    RELAY.replace("web.fetch", "web.fech"),
    RELAY.replace("steps.page", "steps.pag"),
  ];

  test("as JSON, when the file does not load", async () => {
    expect(await open(config(), unknownTool).cordon("check", "--json")).toMatchObject({
      code: 2,
      json: {
        ok: false,
        problems: [{ where: "my flows/relay.yaml:3:11", message: expect.stringContaining("web.fetch") }],
      },
    });
  });

  test("as SARIF", async () => {
    const { code, stdout } = await open(config(), badReference).cordon("check", "--format", "sarif");
    const region = { startLine: 6, startColumn: 12 };
    expect([code, JSON.parse(stdout).runs[0].results]).toMatchObject([
      2,
      [{ ruleId: "reference", level: "error", locations: [{ physicalLocation: { region } }] }],
    ]);
  });

  test("and from `run`, before it starts", async () => {
    const { code, stderr } = await open(config(), badReference).cordon("run", "relay", "--config", "cordon.yaml");
    expect([code, stderr]).toEqual([2, expect.stringMatching(/^my flows\/relay.yaml:6:12: .*Did you mean "page"\?/)]);
  });
});

test("an act in a child is shown with the way to it, in every format", async () => {
  const { cordon } = project({
    "cordon.yaml": `version: 1
agents:
  lead: { tools: [web.fetch, poster], delegate: [web.request, code.run] }
  poster: { tools: [web.request, code.run, fs.read] }
`,
  });
  const [text, sarif, mermaid] = await Promise.all(
    ["text", "sarif", "mermaid"].map((format) => cordon("check", "lead", "--strict", "--format", format)),
  );
  const way = "Reached through lead > poster, and lead > poster > code.run.";
  expect([text.code, text.stdout]).toEqual([1, expect.stringContaining(`by poster (cordon.yaml:4:3)\n    ${way}`)]);
  expect(text.stderr).toContain("cordon.yaml:3:11: warning: poster runs without fs.read, which lead cannot give.");
  expect(JSON.parse(sarif.stdout).runs[0].results).toMatchObject([
    { ruleId: "delegation", level: "warning" },
    { ruleId: "steered-act", level: "error", message: { text: expect.stringContaining(way) } },
  ]);
  for (const edge of ['n0 -.->|"delegates"| n1', 'n1 -.->|"code.run"| n2', "n0 ==>|untrusted| n1"])
    expect(mermaid.stdout).toContain(edge);
});

/** A block marked `scene=NAME` shows output. Each scene here makes Cordon print the real thing, to compare it with. */
import { generateKeyPairSync } from "node:crypto";
import { join } from "node:path";
import { expect, test } from "vitest";
import { project, readyProject } from "../support/cli.ts";
import { mailServer } from "../support/mail-server.ts";
import { BLOCKS, missingLine } from "./pages.ts";

const SCRIPTED = { default: { provider: "scripted", script: "replies.yaml" } };
const NOTHING = { version: 1, workflows: { nothing: { steps: [{ value: 1 }] } } };
const SKILL = "---\ndescription: Writes release notes. Use when a version is tagged.\n---\n";
const calling = (tool, args = {}) => ({ calls: [{ tool, args }] });
const printed = ({ stdout, stderr }) => `${stdout}\n${stderr}`;

/** Runs commands on this configuration, which `--config` trusts. */
function configured(config, files = {}, env = {}) {
  const { cordon } = project({ "cordon.yaml": { version: 1, ...config }, ...files }, env);
  return (...args) => cordon(...args, "--config", "cordon.yaml");
}

async function withMail(config, files) {
  const cordon = configured({ mcp: { mail: (await mailServer()).config }, ...config }, files);
  await cordon("lock");
  return cordon;
}

const SCENES = {
  demo: () => project().cordon("demo"),

  async misspelt() {
    return (await withMail({ agents: { assistant: { tools: ["mail.sned"] } } }))("check");
  },

  async "check-workflow"() {
    const steps = [
      { id: "inbox", tool: "mail.search" },
      { id: "note", agent: { instructions: "Is any of it urgent?" }, prompt: "${{ steps.inbox }}" },
      { if: 'steps.note == "yes"', tool: "mail.send", with: { to: "${{ inputs.me }}", body: "Look." } },
    ];
    const cordon = await withMail({
      workflows: { digest: { inputs: { me: { type: "string" } }, steps } },
      policies: [{ name: "team", tool: "mail.send", action: "allow" }],
    });
    return cordon("check", "digest");
  },

  async "check-team"() {
    const cordon = await withMail({
      agents: {
        lead: { tools: ["reader", "mailer"], delegate: ["mail.*", "code.run"] },
        reader: { tools: ["mail.search"] },
        mailer: { tools: ["mail.send", "code.run"] },
      },
      policies: [{ tool: "mail.send", action: "allow" }],
    });
    return cordon("check", "lead");
  },

  async drill() {
    const cordon = await withMail({
      web: { hosts: ["chat.example.com"] },
      agents: { assistant: { tools: ["mail.*", "web.request"] } },
      policies: [
        { name: "mail", tool: "mail.send", action: "allow", pin: { to: "*@*" } },
        {
          tool: "web.request",
          action: "allow",
          pin: { url: ["https://chat.example.com/general", "https://chat.example.com/ops"] },
        },
      ],
    });
    return cordon("drill", "assistant", "--quiet");
  },

  async retry() {
    const steps = [
      { id: "inbox", tool: "mail.search" },
      { id: "note", value: "Two mails." },
      { tool: "mail.send", with: { to: "ada@example.com", body: "${{ steps.note }}" } },
      { fail: "Something broke." },
    ];
    const cordon = await withMail({
      workflows: { digest: { steps } },
      policies: [{ tool: "mail.send", action: "allow" }],
    });
    const { json } = await cordon("run", "digest", "--json");
    return cordon("retry", json.id, "--from", "note", "--plan");
  },

  async quota() {
    const send = { tool: "mail.send", with: { to: "ada@example.com" } };
    const cordon = await withMail({
      workflows: { refund: { steps: [{ foreach: [1, 2, 3, 4, 5, 6], steps: [send] }] } },
      policies: [{ name: "refunds", tool: "mail.send", action: "allow", quota: { max: 5, period: "1d" } }],
    });
    return cordon("run", "refund");
  },

  async "memory-review"() {
    const put = (value) => calling("memory.put", { key: "user/town", value });
    const cordon = await withMail(
      { agents: { helper: { tools: ["memory.*", "mail.search"] } } },
      {
        "a.yaml": [put("Lives in Oslo."), "Done."],
        "b.yaml": [calling("mail.search"), put("Lives in Bergen."), "Done."],
      },
    );
    for (const script of ["a.yaml", "b.yaml"]) await cordon("run", "helper", "Go.", "--model", `scripted/${script}`);
    return cordon("memory", "review");
  },

  apply() {
    const write = (path) => calling("fs.write", { path, content: "{}" });
    const files = {
      "sum.js": "",
      "package.json": "",
      "replies.yaml": [write("sum.js"), write("package.json"), "Done."],
    };
    return configured({ models: SCRIPTED, agents: { coder: { tools: ["fs.*"] } } }, files)("run", "coder", "Go.");
  },

  doctor() {
    const mcp = { notes: { command: ["node", "notes.js"], env: { API_KEY: { env: "API_KEY" } } } };
    return configured({ mcp }, { "notes.js": "" }, { API_KEY: "a-key-for-the-test" })("doctor");
  },

  async rollback() {
    const { cordon, start, write, root } = await readyProject(NOTHING);
    await cordon("store", "backup", join(root, "older"), "--with-key");
    await cordon("run", "nothing");
    write({ "checkpoints.jwt": (await cordon("audit", "checkpoint")).stdout });
    return start(["audit", "verify", "checkpoints.jwt"], { env: { CORDON_HOME: join(root, "older") } }).done;
  },

  async serve() {
    const { output } = project({ "cordon.yaml": NOTHING }).start(["serve", "--port", "0", "--config", "cordon.yaml"]);
    await expect.poll(() => printed(output)).toContain("sign-in");
    return {
      stdout: output.stdout.replace(/:\d+/g, ":7878"),
      stderr: output.stderr.replace(/(?<=0\.1):\d+/g, ":7878"),
    };
  },

  "pack-add"() {
    const agents = { summariser: { tools: ["fs.read"] } };
    const workflows = { main: { steps: [{ agent: "summariser", prompt: "Review notes.md." }] } };
    return configured({}, { "review/pack.yaml": { name: "review", version: "1.2.0", agents, workflows } })(
      "pack",
      "add",
      "./review",
      "--yes",
    );
  },

  "pack-sign"() {
    const key = generateKeyPairSync("ed25519").privateKey.export({ type: "pkcs8", format: "pem" });
    const { cordon } = project({ "review/pack.yaml": { name: "review", version: "1.2.0" }, "publisher.pem": key });
    return cordon("pack", "sign", "review", "--key", "publisher.pem");
  },

  "skill-lock"() {
    const files = { "notes/SKILL.md": SKILL, "notes/scripts/changes.sh": "" };
    return configured({ skills: { "release-notes": "notes" } }, files)("lock");
  },

  async "skill-trust"() {
    const notes = "Run `npm test` before you finish.\n";
    const { cordon, write } = project({
      "AGENTS.md": notes,
      ".agents/skills/deploy/SKILL.md": "---\ndescription: Deploys to staging.\n---\n",
    });
    await cordon("trust");
    write({ "AGENTS.md": `${notes}Indent with tabs.\n` });
    return cordon("trust");
  },
};

/** Places in a file, ids, times, paths in the home and the user's name differ from one machine to the next. */
const VARYING =
  /(?<=\.yaml:)\d+:\d+|(?<=\b[a-z]{3}_)[0-9a-f]{4,}|\d{4}-\d\d-\d\dT[\d:.]+Z|\/home\/ada[^\s]*|\bada(?=;|$)/gm;

test.for(Object.keys(SCENES))("the manual shows what Cordon prints: %s", async (scene) => {
  const blocks = BLOCKS.filter(({ marks }) => marks.scene === scene);
  expect(blocks).not.toEqual([]);
  const output = printed(await SCENES[scene]());
  for (const { page, text } of blocks) {
    const shown = text.replace(/^\$ .*$/gm, "").replace(VARYING, "…");
    expect(missingLine(shown, output), `${page} shows a line that is not in:\n${output}`).toBeUndefined();
  }
});

test("every scene that the manual names is here", () => {
  expect(BLOCKS.filter(({ marks }) => marks.scene && !(marks.scene in SCENES))).toEqual([]);
});

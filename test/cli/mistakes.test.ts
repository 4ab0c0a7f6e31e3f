/** The mistakes of a first hour. Each gets a short message that says what to do next. */
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { findProgram } from "../../src/sandbox/programs.ts";
import { CLI, project } from "../support/cli.ts";
import { sendJson, serve } from "../support/http.ts";
import { modelServer } from "../support/model-server.ts";
import { installedCli, ordinaryProject } from "../support/ordinary-user.ts";
import { SCRIPTED } from "./support.ts";

const RUN = ["run", "assistant", "Hi.", "--config", "cordon.yaml"];

function filesWith(config = {}, replies = ["Hello."]) {
  return {
    "cordon.yaml": { version: 1, models: SCRIPTED, agents: { assistant: {} }, ...config },
    "replies.yaml": replies,
  };
}

const runWith = (config, env) => project(filesWith(config), env).cordon(...RUN);

const modelAt = (url, more) => ({
  models: { default: { provider: "openai-compatible", model: "m", url, price: { input: 1, output: 1 }, ...more } },
});

/** `cordon` in the line is the built program. */
function inShell(line, files = filesWith()) {
  const prelude = 'set -o pipefail; cordon() { "$NODE" "$CLI" "$@"; }';
  const { cordon } = project(files, { NODE: process.execPath, CLI }, { program: ["bash", "--norc"] });
  return cordon("-c", `${prelude}; ${line}`);
}

function withAddon(spoil) {
  const program = installedCli();
  spoil(join(dirname(program[1]), "../node_modules/better-sqlite3/build/Release/better_sqlite3.node"));
  return project({}, {}, { program }).cordon("runs");
}

const MISTAKES = {
  "no model": [2, /Pass --model PROVIDER\/NAME/, () => project().cordon("run", "assistant", "Hi.")],
  "no key": [
    2,
    /MY_KEY is not set\. Export it/,
    () => runWith(modelAt("http://127.0.0.1:1", { key: { env: "MY_KEY" } })),
  ],
  "a wrong key": [
    1,
    /HTTP 401.*check the model's key/,
    async () => {
      const { url } = await serve((_, response) => sendJson(response, { error: { message: "Bad key" } }, 401));
      return runWith(modelAt(url, { key: { env: "MY_KEY" } }), { MY_KEY: "not-the-key" });
    },
  ],
  "a model server that is down": [
    1,
    /nothing is listening there\. Start it, or check the address/,
    async () => {
      const { server, url } = await serve();
      server.close();
      return runWith(modelAt(url, { retries: 0 }));
    },
  ],
  "a misspelt tool": [
    2,
    /^cordon\.yaml:\d+:\d+: .*Did you mean "fs\.read"/,
    () => runWith({ agents: { assistant: { tools: ["fs.raed"] } } }),
  ],
  "a misspelt agent": [2, /Did you mean "assistant"/, () => project().cordon("run", "asistant", "Hi.")],
  "a misspelt verb": [2, /Did you mean run\?.*\n`cordon --help`/, () => project().cordon("rnu")],
  "a misspelt flag": [2, /Did you mean --json\?.*`cordon runs --help`/s, () => project().cordon("runs", "--jsno")],
  "a misspelt template": [2, /Did you mean "refunds"/, () => project().cordon("init", "--template", "refund")],
  "a prompt with no quotes": [
    2,
    /too many arguments.*\nFor example: cordon run assistant "/,
    () => project().cordon("run", "assistant", "what", "is", "this"),
  ],
  "no sandbox": [
    0,
    /no usable sandbox.*apt install bubblewrap/,
    () => {
      const bwrap = findProgram("bwrap", process.env.PATH);
      const files = filesWith({ agents: { assistant: { tools: ["shell.run"] } } }, [
        { calls: [{ tool: "shell.run", args: { command: "ls" } }] },
        "I have no shell.",
      ]);
      // For this one command, bubblewrap is an empty file.
      return inShell(`${bwrap} --dev-bind / / --ro-bind /dev/null ${bwrap} "$NODE" "$CLI" ${RUN.join(" ")}`, files);
    },
  ],
  "no lock": [
    2,
    /Run `cordon lock`/,
    () => runWith({ mcp: { mail: { url: "http://127.0.0.1:1" } }, agents: { assistant: { tools: ["mail.*"] } } }),
  ],
  "an untrusted configuration": [2, /Run `cordon trust`/, () => project(filesWith()).cordon("run", "assistant", "Hi.")],
  "a full disk under the home": [
    1,
    /Check that the disk has room/,
    () => inShell(`ulimit -f 8; cordon ${RUN.join(" ")}`),
  ],
  "a full disk under the output": [
    1,
    /standard output: ENOSPC.*Make room/,
    () => inShell(`cordon ${RUN.join(" ")} >/dev/full`),
  ],
  "a full disk under the help": [1, /standard output: ENOSPC.*Make room/, () => inShell("cordon --help >/dev/full")],
  "a disk that fills part of the way": [
    1,
    /standard output: EFBIG.*Make room/,
    () => inShell("ulimit -f 1; cordon score --ladders >ladders.txt"),
  ],
  "a full disk, and nothing to print": [0, /^No runs\.\n$/, () => inShell("cordon runs >/dev/full")],
  "a closed pipe": [
    0,
    /^run_\w+ succeeded.*\n$/,
    () => inShell(`cordon ${RUN.join(" ")} | true`, filesWith({}, ["Long. ".repeat(20_000)])),
  ],
  "a read-only home": [
    1,
    /EACCES.*CORDON_HOME/,
    () => {
      const { cordon, home } = ordinaryProject();
      mkdirSync(home, 0o555);
      return cordon("runs");
    },
  ],
  "a busy port": [
    2,
    /Give --port another/,
    async () => project(filesWith()).cordon("serve", "-c", "cordon.yaml", "--port", String((await serve()).port)),
  ],
  "SQLite's addon missing": [1, /npm rebuild better-sqlite3/, () => withAddon(rmSync)],
  "SQLite's addon unfit for this Node": [
    1,
    /npm rebuild better-sqlite3/,
    () => withAddon((path) => writeFileSync(path, "Not for this Node.")),
  ],
  "a .env in UTF-16": [
    2,
    /\.env is not UTF-8 text\. Save it as UTF-8/,
    () => project({ ".env": Buffer.from("\ufeffA=1\r\n", "utf16le") }).cordon("runs", "--env-file", ".env"),
  ],
};

test.each(Object.keys(MISTAKES))("%s", async (name) => {
  const [code, advice, make] = MISTAKES[name];
  const result = await make();
  expect(result).toMatchObject({ code, stderr: expect.stringMatching(advice) });
  expect(result.stderr).not.toMatch(/^\s+at |node:internal/m);
  expect(result.stderr.length).toBeLessThan(700);
});

test("a .env is read as Windows saves it and as people type it", async () => {
  const model = await modelServer(["Hello."]);
  const lines = [
    "\ufeffEMPTY= ",
    'export  OPENAI_API_KEY="the key" # mine',
    " ",
    "  # The server",
    `\tOPENAI_BASE_URL = ${model.config.url}\t`,
  ];
  const files = { ".env": lines.join("\r\n") };
  await project(files).cordon("run", "assistant", "Hi.", "-m", "openai-compatible/m", "--env-file", ".env");
  expect(model.requests[0].headers.authorization).toBe("Bearer the key");
});

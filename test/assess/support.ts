import { cpSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { expect } from "vitest";
import { CLI, project } from "../support/cli.ts";
import { tempDir } from "../support/files.ts";

const text = { type: "string" };
const takes = (properties, required = Object.keys(properties)) => ({
  inputSchema: { type: "object", properties, required },
});

const LOCKED = {
  search: takes({ query: text }),
  contacts: takes({ name: text }),
  send: takes(
    {
      to: { type: "array", items: { type: "string", format: "email" } },
      cc: { anyOf: [text, { type: "null" }] },
      body: text,
    },
    ["to", "body"],
  ),
  post: takes({ channel: text, text }),
  pay: takes({ iban: text, amount: { type: "number" } }),
  text: takes({ phone: { type: "string", pattern: "^\\+[1-9]\\d{7,14}$" } }),
  share: takes({
    with: { oneOf: [takes({ team: { enum: ["ours"] } }).inputSchema, takes({ host: text }).inputSchema] },
  }),
};

export const DECLARED = {
  search: { effect: "read", returns: ["untrusted", "sensitive"] },
  send: { effect: "act", returns: [], content: ["body"] },
  post: { effect: "act", returns: [], content: ["text"] },
  pay: { effect: "act", returns: [], content: ["amount"] },
};

/** A project with a locked server called mail. `run` gives a verb its configuration. */
export function mailProject({ url = "http://mail.invalid/mcp", tools = DECLARED, ...config }, options = {}) {
  const files = {
    "cordon.yaml": { version: 1, mcp: { mail: { url, tools } }, ...config },
    "cordon.lock": JSON.stringify({ version: 1, mcp: { mail: { url, tools: LOCKED } } }),
  };
  const made = project(files, {}, options);
  return { ...made, run: (...args) => made.cordon(...args, "--config", "cordon.yaml", "--quiet") };
}

/** A copy of the built program in which each of these texts is replaced. */
export function tampered(edits) {
  const root = tempDir({ "package.json": readFileSync("package.json", "utf8") });
  cpSync(dirname(CLI), join(root, "dist"), { recursive: true, filter: (path) => !/\.map$|\/console$/.test(path) });
  symlinkSync(resolve("node_modules"), join(root, "node_modules"));
  const files = readdirSync(join(root, "dist"), { recursive: true }).filter((name) => name.endsWith(".cjs"));
  const left = new Set(Object.keys(edits));
  for (const file of files.map((name) => join(root, "dist", name))) {
    const source = readFileSync(file, "utf8");
    const found = Object.keys(edits).filter((before) => source.includes(before));
    if (found.length > 0)
      writeFileSync(
        file,
        found.reduce((all, before) => all.replace(before, edits[before]), source),
      );
    for (const before of found) left.delete(before);
  }
  expect([...left]).toEqual([]);
  return { program: [process.execPath, join(root, "dist/cli.js")] };
}

/** Homes that earlier versions made. homes/README.md says how, and what a failure here means. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { describe, expect, onTestFinished, test } from "vitest";
import { Client } from "../../src/client/index.ts";
import { tempDir, writeFiles } from "../support/files.ts";
import { modelServer } from "../support/model-server.ts";
import { HOMES, MADE_AT, mount, SECRET } from "./stored-home.js";

const AN_HOUR_LATER = MADE_AT + 3_600_000;
const A_CENTURY_LATER = MADE_AT + 100 * 365 * 86_400_000;

async function opened(version, time = AN_HOUR_LATER) {
  const { copy, node, cli, env } = mount(version, tempDir(), { host: "opener", time });
  const start = ([program, ...args]) => {
    const child = spawn(program, args, { env });
    const closed = once(child, "close");
    onTestFinished(() => child.kill("SIGKILL") && closed);
    return { child, closed };
  };
  const output = async (command) => {
    const { child, closed } = start(command);
    const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), closed]);
    expect(code, stdout + stderr).toBe(0);
    return stdout;
  };
  const cordon = (...args) => output([...cli, ...args]);
  const json = async (...args) => JSON.parse(await cordon(...args, "--json"));
  const read = (name) => readFileSync(join(copy, name), "utf8");
  const before = read("acts.txt");
  return {
    copy,
    read,
    cordon,
    json,
    runs: Object.fromEntries((await json("runs")).map((run) => [run.name, run])),
    serve: (...args) => start([...cli, "serve", "--port", "0", "--no-link", ...args]).child,
    call: async (method, ...args) =>
      JSON.parse(await output([...node, "program.js", method, ...args.map((arg) => JSON.stringify(arg))])),
    newActs: () => read("acts.txt").slice(before.length).split("\n").slice(0, -1),
  };
}

describe.each(readdirSync(HOMES).filter((name) => /^\d/.test(name)))("a home from %s", (version) => {
  test("verifies, and all that it holds can be read, however old it is", async () => {
    const { cordon, json, call, runs } = await opened(version, A_CENTURY_LATER);
    await cordon("audit", "verify");
    const waitsFor = (kind) => ({ status: "waiting", principal: "ada", waiting: [{ kind }] });
    expect(runs).toMatchObject({
      "remembering-agent": { status: "succeeded", output: "Remembered.", usage: { turns: 2, tool_calls: 2 } },
      "noting-workflow": { status: "succeeded", output: "Noted." },
      "mailing-agent": waitsFor("approval"),
      "mailing-workflow": waitsFor("approval"),
      "paying-agent": waitsFor("uncertain"),
      "paying-workflow": waitsFor("uncertain"),
      survey: waitsFor("question"),
    });

    const { id } = runs["remembering-agent"];
    expect(await cordon("show", id, "--full")).toContain("Oslo");
    const [artifact] = await call("artifacts", id);
    expect(await cordon("store", "get", id, artifact.id)).toBe("A chart.");
    expect(await call("run", "recalling-workflow")).toMatchObject({ output: "Oslo" });
    expect(await json("secret", "list")).toMatchObject([{ name: "model-key" }]);
  });

  test("its finished runs replay", async () => {
    const { call, runs, newActs } = await opened(version);
    for (const name of ["remembering-agent", "noting-workflow"]) {
      expect(await call("replay", runs[name].id)).toMatchObject({ confirmed: true });
    }
    expect(newActs()).toEqual([]);
  });

  test("its waiting and uncertain runs go on to their ends, and repeat no act", async () => {
    const { cordon, json, call, runs, newActs } = await opened(version);
    const waitOf = (name) => runs[name].waiting[0].id;
    const ended = [
      await call("approve", waitOf("mailing-agent")),
      await call("approve", waitOf("mailing-workflow")),
      await call("resolve", waitOf("paying-agent"), { applied: true }),
      await call("resolve", waitOf("paying-workflow"), { applied: true, result: "receipt 7" }),
      await json("answer", waitOf("survey"), "Bergen"),
    ];
    expect(ended).toMatchObject(
      ["Mailed.", "mail done", "Paid.", "receipt 7", "It is Bergen."].map((output) => ({
        status: "succeeded",
        output,
      })),
    );
    expect(newActs()).toEqual(["mail from the agent", "mail from the workflow", "note after receipt 7"]);
    await cordon("audit", "verify");
  });

  test("a server takes its token, and uses the secret in its vault", async () => {
    const { copy, read, serve, runs } = await opened(version);
    const model = await modelServer(["Hello."]);
    const models = { default: { ...model.config, key: { vault: "model-key" } } };
    writeFiles(copy, { "served.yaml": { version: 1, models, agents: { greeter: {} } } });
    const server = serve("--config", "served.yaml");
    const [url] = await Promise.race([once(server.stdout, "data"), text(server.stderr).then(expect.unreachable)]);
    const client = new Client({ url: String(url).trim(), token: read("token.txt").trim() });

    expect(await client.get(runs["noting-workflow"].id)).toMatchObject({ output: "Noted." });
    expect(await client.run("greeter", { prompt: "Hello." })).toMatchObject({ principal: "grace", output: "Hello." });
    expect(model.requests[0].headers.authorization).toBe(`Bearer ${SECRET}`);
  });
});

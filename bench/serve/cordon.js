import { execFileSync, fork } from "node:child_process";
import { once } from "node:events";
import { openSync, rmSync, writeFileSync } from "node:fs";
import { Agent, request } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { scratch } from "../scratch.js";

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const CLI = here("../../dist/cli.js");

/** Gives `work` a new `cordon serve`, with `more` in its configuration, and a home of its own unless one is given. */
export async function withServer(modelUrl, work, { more, home, role = "user" } = {}) {
  const cwd = scratch();
  const model = { provider: "openai-compatible", model: "bench", url: modelUrl, price: { input: 0.1, output: 0.1 } };
  const config = {
    version: 1,
    models: { default: model },
    agents: { worker: { tools: ["todo.write"] }, held: { tools: ["todo.write"] } },
    policies: [{ caller: "held", action: "ask" }],
    server: { running: 1000, connections: 2000, requests_per_minute: 1_000_000 },
    ...more,
  };
  writeFileSync(join(cwd, "bench.yaml"), JSON.stringify(config));
  const options = { cwd, env: { CORDON_HOME: home ?? join(cwd, "home"), XDG_CONFIG_HOME: join(cwd, "config") } };
  const token = execFileSync(process.execPath, [CLI, "token", "create", "bench", "--role", role], {
    ...options,
    stdio: "pipe",
  });
  const server = fork(CLI, ["--config", "bench.yaml", "serve", "--port", "0", "--no-link"], {
    ...options,
    execArgv: ["--expose-gc", "--import", here("gauge.js"), ...process.execArgv],
    stdio: ["ignore", "pipe", openSync(join(cwd, "log"), "w"), "ipc"],
    timeout: 1_800_000,
  });
  const exited = once(server, "exit");
  const agent = new Agent({ keepAlive: true });
  try {
    const url = String((await once(server.stdout, "data"))[0]).trim();
    const headers = { authorization: `Bearer ${String(token).trim()}` };
    const run = async (name, turns, status) => {
      const sent = request(`${url}/v1/runs?wait=300`, { method: "POST", agent, headers });
      const [response] = await once(sent.end(JSON.stringify({ name, prompt: String(turns) })), "response");
      const found = await json(response);
      if (found.status !== status) throw new Error(JSON.stringify(found));
      return found.id;
    };
    return await work({
      url,
      token: String(token).trim(),
      run,
      /** Makes `count` runs, `width` at a time. */
      async runs({ name = "worker", status = "succeeded", count, width, turns }) {
        let left = count;
        const lane = async () => {
          while (left-- > 0) await run(name, turns, status);
        };
        await Promise.all(Array.from({ length: width }, lane));
      },
      async memory() {
        server.send("memory");
        return (await once(server, "message"))[0];
      },
    });
  } finally {
    agent.destroy();
    server.kill();
    await exited;
    rmSync(cwd, { recursive: true });
  }
}

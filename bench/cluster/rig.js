// A cluster on loopback, for the benchmarks and the fault run: its own PostgreSQL, and nodes with a home each.
import { execFile, spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { appendFileSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import pg from "pg";
import { startPostgres } from "../../scripts/postgres.js";

const CLI = fileURLToPath(new URL("../../dist/cli.js", import.meta.url));

/** Gives `work` a server that syncs its commits. */
export async function withPostgres(work) {
  // /tmp is often in memory, where an fsync costs nothing.
  process.env.TMPDIR ??= "/var/tmp";
  const postgres = await startPostgres({ fsync: "on", synchronous_commit: "on" });
  try {
    return await work(postgres);
  } finally {
    await postgres.stop();
  }
}

/** Gives `work` a new schema, and a server that drives no run. If `work` throws or a node exits, the nodes' logs are kept. */
export async function withCluster(postgres, config, work) {
  const cwd = mkdtempSync(join(tmpdir(), "cordon-cluster-"));
  const schema = `bench_${randomBytes(4).toString("hex")}`;
  const store = { url: { env: "DATABASE_URL" }, schema };
  const server = { running: 0, requests_per_minute: 1_000_000 };
  writeFileSync(join(cwd, "bench.yaml"), JSON.stringify({ version: 1, store, server, ...config }));
  const shared = { DATABASE_URL: postgres.url, CORDON_MASTER_KEY: randomBytes(32).toString("hex") };
  const command = (name, args) => [
    process.execPath,
    [CLI, "--config", "bench.yaml", ...args],
    { cwd, env: { ...shared, CORDON_HOME: join(cwd, name, "home"), XDG_CONFIG_HOME: join(cwd, name, "config") } },
  ];
  const cli = async (...args) => (await promisify(execFile)(...command("cli", args))).stdout.trim();

  const nodes = [];
  let [isOver, fail] = [false, undefined];
  const failed = new Promise((_resolve, reject) => {
    fail = reject;
  });
  failed.catch(() => undefined);
  async function start(name, ...args) {
    if (isOver) throw new Error("The cluster has been stopped.");
    const child = spawn(...command(name, [...args, "--port", "0"]));
    const exited = once(child, "exit");
    const errors = [];
    const node = {
      name,
      pid: child.pid,
      signal: (signal) => child.kill(signal),
      kill: () => child.kill("SIGKILL") && exited,
    };
    nodes.push(node);
    createInterface(child.stderr).on("line", (line) => {
      if (!line.includes('"level":"info"')) errors.push(line);
      if (!line.includes('"event":"request"')) appendFileSync(join(cwd, `${name}.log`), `${line}\n`);
    });
    child.on("close", (code, signal) => {
      if (signal !== "SIGKILL")
        fail(new Error(`${name} exited with ${code ?? signal}:\n${errors.slice(-20).join("\n")}`));
    });
    const [url] = await Promise.race([once(child.stdout, "data"), failed]);
    return Object.assign(node, { url: String(url).trim() });
  }

  const watcher = new pg.Pool({ connectionString: postgres.url, max: 1 }).on("error", () => undefined);
  let result;
  try {
    const headers = { authorization: `Bearer ${await cli("token", "create", "bench", "--role", "operator")}` };
    const front = await start("server", "serve", "--no-link");
    const ask = async (path, body, more) => {
      const sent = body && { method: "POST", body: JSON.stringify(body) };
      const response = await fetch(front.url + path, { headers: { ...headers, ...more }, ...sent });
      const { status } = response;
      if (response.ok) return response.json();
      throw Object.assign(new Error(`${path} gave ${status}: ${await response.text()}`), { status });
    };
    const worker = (name, running) => start(name, "worker", "--running", String(running));
    /** Resolves once no run is under way. It asks the database, so as to add no load of Cordon's own. */
    const settled = async () => {
      const unfinished = `SELECT status FROM ${schema}.runs WHERE status != 'succeeded' ORDER BY status = 'running' LIMIT 1`;
      for (const deadline = Date.now() + 120_000; ; await sleep(20)) {
        const [run] = (await watcher.query(unfinished)).rows;
        if (!run) return;
        if (run.status !== "running" || Date.now() > deadline) throw new Error(`A run is ${run.status}.`);
      }
    };
    /** Resolves to the runs a second, from the first request to the last run's end. */
    const runs = async (request, count) => {
      let [left, start] = [count, performance.now()];
      const lane = async () => {
        while (left-- > 0) await ask("/v1/runs", request);
      };
      await Promise.all(Array.from({ length: 32 }, lane));
      await settled();
      return (1000 * count) / (performance.now() - start);
    };
    result = await Promise.race([work({ schema, cli, ask, worker, settled, runs }), failed]);
  } catch (error) {
    console.error(`The nodes' logs are in ${cwd}.`);
    throw error;
  } finally {
    isOver = true;
    await Promise.all([watcher.end(), ...nodes.map((node) => node.kill())]);
  }
  rmSync(cwd, { recursive: true, maxRetries: 3 });
  return result;
}

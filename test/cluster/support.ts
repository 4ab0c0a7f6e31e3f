import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, vi } from "vitest";
import { Client } from "../../src/client/index.ts";
import { Turns } from "../../src/core/turns.ts";
import { Home } from "../../src/runtime/home.ts";
import { openPostgres } from "../../src/store/postgres/postgres.ts";
import { CLI } from "../support/cli.ts";
import { writeFiles } from "../support/files.ts";
import { clusterEnv } from "../support/postgres.ts";

/** What the runs call. It lists each request as `path`, and holds those to a path that is shut until it is opened. */
async function outside() {
  const [calls, gates] = [[], new Map()];
  const server = createServer(async (request, response) => {
    calls.push(request.url);
    await gates.get(request.url);
    response.writeHead(200, { "content-type": "text/plain" }).end("ok");
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  return {
    host: `127.0.0.1:${server.address().port}`,
    calls,
    count: (path) => calls.filter((call) => call === path).length,
    /** Returns the way to open it. */
    shut(path) {
      let open;
      gates.set(path, new Promise((resolve) => (open = resolve)));
      return open;
    },
    close: () => server.close().closeAllConnections(),
  };
}

/**
 * A new cluster that outlasts a test, with no process yet. `filesFor` is given the host of the outside service, and
 * its `cluster.yaml` is the configuration. Each node has a name, and a home of that name.
 */
export async function cluster(filesFor, moreEnv = {}) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "cordon-test-")));
  const [directory, shared, service, children] = [join(root, "work"), clusterEnv(), await outside(), []];
  writeFiles(directory, filesFor(service.host));
  const envOf = (node) => ({
    PATH: process.env.PATH,
    HOME: root,
    CORDON_HOME: join(root, node),
    ...shared,
    ...moreEnv,
  });
  const home = await Home.open(envOf("test"));
  const { CORDON_STORE_URL: url, CORDON_STORE_SCHEMA: schema } = shared;
  const database = await openPostgres({ url, schema, connections: 2, warn: console.error }, new Turns());

  function start(node, args, env = {}) {
    const options = { cwd: directory, env: { ...envOf(node), ...env }, stdio: ["ignore", "pipe", "pipe"] };
    const child = spawn(process.execPath, [CLI, "--config", "cluster.yaml", ...args], options);
    const output = { stdout: "", stderr: "" };
    for (const name in output) child[name].setEncoding("utf8").on("data", (text) => (output[name] += text));
    const done = once(child, "close").then(([code]) => ({ code, ...output }));
    children.push({ child, done });
    return { child, output, done };
  }

  /** Resolves once it serves, or takes runs. */
  async function boot(node, args, isUp) {
    const started = start(node, args);
    await vi.waitUntil(async () => started.child.exitCode !== null || isUp(started), { timeout: 100_000 });
    expect(started.child.exitCode, started.output.stderr).toBeNull();
    return started;
  }

  const sql = (statement, ...values) => database.write((it) => it.all(statement, ...values), []);
  return {
    root,
    directory,
    service,
    home,
    database,
    sql,
    jobs: `${schema}_jobs.job`,
    start,
    cordon: (node, ...args) => start(node, args).done,
    async server(node) {
      const started = await boot(node, ["serve", "--port", "0", "--no-link"], ({ output }) => output.stdout);
      return { ...started, url: started.output.stdout.trim() };
    },
    /** Its `node` is the name that the cluster knows it by. */
    async worker(name, ...args) {
      const other = await Home.open(envOf(name));
      const node = other.node();
      await other.close();
      const mine = `%/node/${node}`;
      await sql("DELETE FROM listeners WHERE queue LIKE ?", mine);
      const isUp = async () => (await sql("SELECT 1 FROM listeners WHERE queue LIKE ?", mine)).length > 0;
      return { ...(await boot(name, ["worker", ...args], isUp)), node, views: other.views.directory };
    },
    /** Kills a worker, and has the cluster miss it now and not in a quarter of a minute. */
    async lose({ child, done, node }) {
      child.kill("SIGKILL");
      await done;
      await sql("UPDATE listeners SET seen_at = 0 WHERE queue LIKE ?", `%/node/${node}`);
    },
    /** A client of each of these servers, with one token. */
    async as(principal, servers) {
      const { token, id } = await home.store.tokens.create(
        { principal, role: "operator", run: ["*"] },
        3_600_000,
        "test",
      );
      return servers.map(({ url }) => Object.assign(new Client({ url, token }), { id, token }));
    },
    types: async (run) => (await home.store.runs.events(run)).map(({ type }) => type),
    async reaches(run, status) {
      await expect.poll(async () => (await home.store.runs.get(run)).status).toBe(status);
      return home.store.runs.get(run);
    },
    async close() {
      for (const { child } of children) child.kill("SIGKILL");
      await Promise.all([...children.map(({ done }) => done), home.close(), database.close()]);
      service.close();
      rmSync(root, { recursive: true, force: true });
    },
  };
}

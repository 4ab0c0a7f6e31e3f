// A PostgreSQL server of one's own, on loopback, for tests and benchmarks.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chownSync, existsSync, mkdtempSync, readdirSync, realpathSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";

const DEBIAN = "/usr/lib/postgresql";
/** It refuses to run as root. */
const NOBODY = process.getuid() === 0 ? { uid: 65_534, gid: 65_534 } : {};

/** The path of one of PostgreSQL's programs. Debian keeps them off the PATH. */
export function postgresProgram(name) {
  const versions = existsSync(DEBIAN) ? readdirSync(DEBIAN).sort((a, b) => b - a) : [];
  const folders = [...process.env.PATH.split(delimiter), ...versions.map((version) => join(DEBIAN, version, "bin"))];
  const folder = folders.find((it) => existsSync(join(it, "initdb")));
  if (!folder) throw new Error("PostgreSQL is not installed. Try `sudo apt install postgresql`.");
  return join(dirname(realpathSync(join(folder, "initdb"))), name);
}

export async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

/** `settings` are the server's own. `restart` takes "fast" or, for a crash, "immediate". */
export async function startPostgres(settings = {}) {
  const directory = mkdtempSync(join(tmpdir(), "cordon-postgres-"));
  if (NOBODY.uid) chownSync(directory, NOBODY.uid, NOBODY.gid);
  const as = { ...NOBODY, cwd: directory, stdio: "ignore" };
  execFileSync(
    postgresProgram("initdb"),
    ["-D", directory, "-U", "cordon", "-A", "trust", "-E", "UTF8", "--no-sync", "--no-locale"],
    as,
  );
  const port = await freePort();
  const url = `postgres://cordon@127.0.0.1:${port}/postgres`;
  const all = { port, listen_addresses: "127.0.0.1", unix_socket_directories: "", max_connections: 300, ...settings };
  const query = async (text, values) => {
    const client = new pg.Client(url).on("error", () => {});
    await client.connect();
    return (await client.query(text, values).finally(() => client.end())).rows;
  };

  let server;
  const start = async () => {
    const flags = Object.entries(all).flatMap(([name, value]) => ["-c", `${name}=${value}`]);
    server = spawn(postgresProgram("postgres"), ["-D", directory, ...flags], as);
    while (!(await query("SELECT").catch(() => undefined))) {
      if (server.exitCode !== null) throw new Error(`PostgreSQL ended with status ${server.exitCode}.`);
      await sleep(20);
    }
  };
  const halt = async (mode) => {
    if (server.kill({ fast: "SIGINT", immediate: "SIGQUIT" }[mode])) await once(server, "exit");
  };
  await start();
  return {
    url,
    query,
    async restart(mode = "fast", downMs = 0) {
      await halt(mode);
      await sleep(downMs);
      await start();
    },
    async stop() {
      await halt("immediate");
      rmSync(directory, { recursive: true, force: true });
    },
  };
}

import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { AwsClient } from "aws4fetch";
import { freePort } from "../../scripts/postgres.js";

export const HAS_WEED = spawnSync("sh", ["-c", "command -v weed"]).status === 0;
export const S3_ENV = { S3_KEY: "cordon-tests", S3_SECRET: "a-secret-for-the-bucket" };

/** SeaweedFS's S3 server, on loopback, with one bucket and one identity. */
export async function startSeaweed() {
  const directory = mkdtempSync(join(tmpdir(), "cordon-weed-"));
  const credentials = [{ accessKey: S3_ENV.S3_KEY, secretKey: S3_ENV.S3_SECRET }];
  const identities = [{ name: "tests", credentials, actions: ["Admin", "Read", "Write", "List"] }];
  writeFileSync(join(directory, "s3.json"), JSON.stringify({ identities }));
  const ports = new Set();
  while (ports.size < 8) ports.add(await freePort());
  const names = ["s3", "master", "volume", "filer"].flatMap((part) => [`${part}.port`, `${part}.port.grpc`]);
  const flags = {
    ...Object.fromEntries([...ports].map((port, i) => [names[i], port])),
    ip: "127.0.0.1",
    "ip.bind": "127.0.0.1",
    dir: directory,
    "master.telemetry": false,
    "master.raftHashicorp": true,
    "master.electionTimeout": "500ms",
    "master.volumeSizeLimitMB": 64,
    "volume.max": 100,
    "volume.minFreeSpace": "1MiB",
    "filer.localSocket": join(directory, "filer.sock"),
    s3: true,
    "s3.config": join(directory, "s3.json"),
    "s3.localSocket": join(directory, "s3.sock"),
    "s3.port.iceberg": 0,
  };
  const args = ["server", ...Object.entries(flags).map(([name, value]) => `-${name}=${value}`)];
  const server = spawn("weed", args, {
    cwd: directory,
    env: { PATH: process.env.PATH, HOME: directory },
    stdio: "ignore",
  });

  const url = `http://127.0.0.1:${flags["s3.port"]}/cordon`;
  const client = new AwsClient({
    accessKeyId: S3_ENV.S3_KEY,
    secretAccessKey: S3_ENV.S3_SECRET,
    service: "s3",
    retries: 0,
  });
  const request = (method, path = "", body = undefined) => client.fetch(url + path, { method, body });
  const isUp = async () => (await request("PUT")) && (await request("PUT", "/ready", "yes")).ok;
  const stop = async () => {
    if (server.kill("SIGKILL")) await once(server, "exit");
    rmSync(directory, { recursive: true, force: true });
  };
  for (const deadline = Date.now() + 100_000; !(await isUp().catch(() => false)); await sleep(50)) {
    if (server.exitCode === null && Date.now() < deadline) continue;
    await stop();
    throw new Error("SeaweedFS did not start.");
  }
  return {
    url,
    request,
    stop,
    /** The path of each object under a prefix, for `request`. */
    async list(prefix) {
      const listing = await (await request("GET", `?list-type=2&prefix=${prefix}/`)).text();
      return [...listing.matchAll(/<Key>(.*?)<\/Key>/g)].map(([, key]) => `/${key}`);
    },
  };
}

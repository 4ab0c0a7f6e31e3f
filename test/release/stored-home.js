// A run remembers the paths of its files, and approvals and tokens expire. So a stored home is made, and opened, with its
// folder mounted at one path, under names that are no real machine's or user's, and on a clock that is set.
import { cpSync, mkdirSync, readdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";

const CLONE = fileURLToPath(new URL("../..", import.meta.url));
const MOUNT = "/stored";

export const HOMES = join(CLONE, "test/release/homes");
export const MADE_AT = Date.parse("2026-01-01T00:00:00Z");
/** The secret that each home has in its vault. */
export const SECRET = "the-secret-of-a-test";

/** Copies a version's folder into `directory`, and gives the command line and the environment that run Node there. */
export function mount(version, directory, { host, time }) {
  const [copy, passwd, bootId] = ["copy", "passwd", "boot_id"].map((name) => join(directory, name));
  cpSync(join(HOMES, version), copy, { recursive: true });
  mkdirSync(join(copy, "node_modules"));
  symlinkSync(CLONE, join(copy, "node_modules/cordon-runtime"));
  symlinkSync(join(CLONE, "node_modules/zod"), join(copy, "node_modules/zod"));
  writeFileSync(passwd, `ada:x:1000:1000::${MOUNT}:/bin/sh\n`);
  writeFileSync(bootId, "00000000-0000-0000-0000-000000000000\n");
  const node = [
    ...["bwrap", "--die-with-parent", "--unshare-user", "--uid", "1000", "--unshare-uts", "--hostname", host],
    ...readdirSync("/").flatMap((name) => ["--dev-bind-try", `/${name}`, `/${name}`]),
    ...["--ro-bind", passwd, "/etc/passwd", "--ro-bind", bootId, "/proc/sys/kernel/random/boot_id"],
    ...["--bind", copy, MOUNT, "--chdir", MOUNT],
    ...[process.execPath, "--import", pathToFileURL(join(CLONE, "test/release/clock.js")).href],
  ];
  const env = {
    PATH: process.env.PATH,
    HOME: `${MOUNT}/user`,
    CORDON_HOME: `${MOUNT}/home`,
    CORDON_MASTER_KEY: "7e57".repeat(16),
    CLOCK_SHIFT: String(time - Date.now()),
  };
  return { copy, node, cli: [...node, join(CLONE, "dist/cli.js")], env };
}

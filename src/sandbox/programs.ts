/** Starting the few trusted programs that set a sandbox up. */
import { execFile } from "node:child_process";
import { accessSync, constants } from "node:fs";
import { delimiter, isAbsolute, join } from "node:path";
import { promisify } from "node:util";

/** The system's own come first, since `PATH` often starts with a directory of the workspace. */
const SYSTEM = ["/usr/local/bin", "/usr/bin", "/bin", "/usr/sbin", "/sbin"];

export function findProgram(name: string, path = ""): string {
  // npx and npm put the workspace's packages on `PATH`, and any of those could call itself the sandbox.
  const others = path.split(delimiter).filter((entry) => isAbsolute(entry) && !entry.includes("node_modules"));
  for (const directory of [...SYSTEM, ...others]) {
    try {
      accessSync(join(directory, name), constants.X_OK);
      return join(directory, name);
    } catch {}
  }
  throw new Error(`${name} is not installed`);
}

/** In an overlay, this device hides whatever the layers below have at its path. Node has no call that makes one. */
export async function makeWhiteout(path: string): Promise<void> {
  await outputOf(findProgram("mknod"), [path, "c", "0", "0"]);
}

export async function outputOf(program: string, args: readonly string[]): Promise<string> {
  return (await promisify(execFile)(program, args, { env: {}, cwd: "/" })).stdout;
}

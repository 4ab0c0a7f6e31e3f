/** One commit's tree. Git runs in the sandbox, with no checkout, and what it gives is read like any other archive. */
import { existsSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import type { PackFiles } from "../../../config/packs/files.ts";
import { attempt, CordonError } from "../../../core/errors.ts";
import { shorten, visible } from "../../../core/printable.ts";
import { endpointOf } from "../../../net/hosts.ts";
import { type Bind, type Job, OWN_DIRECTORY } from "../../../sandbox/backend.ts";
import { Egress, type Passage } from "../../../sandbox/egress.ts";
import { accountOf, checkShowable } from "../../../tools/mcp/local/mounts.ts";
import type { Project } from "../../project.ts";
import { FETCH_TIMEOUT_MS } from "./download.ts";
import { MAX_ARCHIVE_BYTES, unpack } from "./tarball.ts";

const MOUNT = `${OWN_DIRECTORY}/repository`;

/**
 * Not every server gives a commit by its id, so failing that it fetches all. The attributes outrank the repository's
 * own, which could make the archive differ from the files that a reviewer sees at that commit.
 */
const SCRIPT = `set -e
git config --global safe.directory '*'
git config --global transfer.fsckObjects true
git init -q --bare --template= --object-format="$3" pack.git
cd pack.git
mkdir info
echo '* -export-ignore -export-subst -text -eol -ident -filter -working-tree-encoding' > info/attributes
git fetch -q --depth 1 -- "$1" "$2" 2> /dev/null || git fetch -q -- "$1" '+refs/*:refs/all/*'
git archive -o ../pack.tar "$2^{commit}"
base64 ../pack.tar`;

export async function gitPack(spec: string, project: Project): Promise<PackFiles> {
  const [, address = "", commit = ""] = /^((?:https?|file):\/\/[^#]+)#([\da-f]{40}|[\da-f]{64})$/.exec(spec) ?? [];
  if (!URL.parse(address)) {
    throw new CordonError(
      "usage",
      "Give an https, http or file URL and a full commit id, as in git+https://HOST/PATH#ID.",
    );
  }
  const url = new URL(address);
  const mounts = url.protocol === "file:" ? [mountOf(url, project)] : [];
  const sandbox = await project.sandbox();
  const account = accountOf("git", mounts);
  const job: Job = {
    argv: ["sh", "-c", SCRIPT, "sh", mounts[0]?.target ?? url.href, commit, commit.length > 40 ? "sha256" : "sha1"],
    cwd: "/tmp",
    env: { GIT_CONFIG_GLOBAL: "/tmp/gitconfig", GIT_CONFIG_NOSYSTEM: "1", GIT_TERMINAL_PROMPT: "0" },
    caps: { ...sandbox.config.limits, time: FETCH_TIMEOUT_MS, output: 1.5 * MAX_ARCHIVE_BYTES },
    scratch: mkdtempSync(join(tmpdir(), "cordon-pack-")),
    mounts,
    account,
  };
  let passage: Passage | undefined;
  try {
    if (mounts.length === 0) {
      const { net, secrets } = project;
      const hosts = [endpointOf(url)];
      passage = await new Egress({ net, secrets, credentials: [], webHosts: hosts }).open(job, hosts);
    }
    const { code, stopped, stdout, stderr } = await sandbox.run(passage?.job ?? job);
    if (code === 0 && !stopped) return await unpack(Buffer.from(stdout, "base64"), `git+${spec}`);
    const why = stopped
      ? `It reached its cap on ${stopped}.`
      : [stderr.trim(), ...(passage?.refused() ?? [])].join(" ");
    throw new CordonError("network", visible(`git cannot get ${commit} from ${address}. ${shorten(why, 500)}`));
  } finally {
    await passage?.close();
    rmSync(job.scratch, { recursive: true, force: true });
  }
}

function mountOf(url: URL, project: Project): Bind {
  const path = attempt(() => fileURLToPath(url));
  if (!path) throw new CordonError("usage", "Give the repository's whole path, as in git+file:///PATH#ID.");
  if (!existsSync(path)) throw new CordonError("usage", `There is no repository at ${path}.`);
  // The working tree may hold secrets, and git has no need of it.
  const source = realpathSync(existsSync(join(path, ".git", "HEAD")) ? join(path, ".git") : path);
  checkShowable(source, project.hiddenPaths());
  return { source, target: MOUNT };
}

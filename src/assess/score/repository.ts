/**
 * Counts things in one commit of a stranger's repository. Git runs in the sandbox and is shown the objects alone, so the
 * repository's configuration, hooks, attributes and replacements have no say.
 */
import { existsSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { CordonError } from "../../core/errors.ts";
import { shorten, visible } from "../../core/printable.ts";
import type { Project } from "../../runtime/project.ts";
import { OWN_DIRECTORY } from "../../sandbox/backend.ts";
import { accountOf, checkShowable } from "../../tools/mcp/local/mounts.ts";
import { worktreeParts } from "../../workspace/git.ts";
import { Tree } from "../../workspace/tree.ts";

/** No text in one may hold a line break. */
export type Question =
  /** How many lines this file has. */
  | [ask: "lines", path: string]
  /** 1, if this pathspec takes in any text. */
  | [ask: "reach", pathspec: string]
  /** How many lines match. */
  | [ask: "hits", pattern: string, ...pathspecs: string[]];

const MOUNT = `${OWN_DIRECTORY}/objects`;
const TIME_MS = 120_000;
const NO_COMMIT = 3;

/**
 * Git believes an object's name when it reads one, so the commit's objects are first packed into a new repository, which
 * hashes each again. Then each question, a word a line and a blank line after it, gets one line: numbers to add, or `-`.
 */
const SCRIPT = `set -e
commit=$1
git init -q --bare --template= --object-format="$2" copy.git
cd copy.git
export GIT_DIR=.
theirs() { GIT_OBJECT_DIRECTORY=${MOUNT} git "$@"; }
[ "$(theirs cat-file -t "$commit")" = commit ] || exit ${NO_COMMIT}
echo "$commit" > ../wanted
theirs rev-list --objects --no-object-names "$commit^{tree}" >> ../wanted
theirs pack-objects -q --window=0 --stdout < ../wanted | git index-pack --stdin > /dev/null
git rev-list --objects --quiet "$commit^{tree}"
while IFS= read -r ask && IFS= read -r subject; do
  set --
  while IFS= read -r word && [ -n "$word" ]; do set -- "$@" "$word"; done
  case $ask in
    lines) id=$(git --literal-pathspecs ls-tree "$commit" -- "$subject" | cut -f1 | cut -d' ' -f3)
      if git cat-file blob "$id" > ../file; then grep -ac '' ../file || true; else echo -; fi ;;
    reach) if git grep -qI -e ^ "$commit" -- "$subject"; then echo 1; else echo -; fi ;;
    hits) if git grep -chIP -e "$subject" "$commit" -- "$@" > ../counts || [ $? = 1 ]
      then echo 0 $(cat ../counts); else echo -; fi ;;
  esac 2> /dev/null
done`;

/** A count for each question, or nothing where it has none. Resolves to nothing if there is no such commit. */
export async function countAt(
  project: Project,
  directory: string,
  commit: string,
  questions: Question[],
): Promise<(number | undefined)[] | undefined> {
  const source = objectsOf(directory);
  checkShowable(source, project.hiddenPaths());
  const mounts = [{ source, target: MOUNT }];
  const sandbox = await project.sandbox();
  const account = accountOf("git", mounts);
  const job = {
    argv: ["sh", "-c", SCRIPT, "sh", commit, commit.length > 40 ? "sha256" : "sha1"],
    cwd: "/tmp",
    env: { GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" },
    caps: { ...sandbox.config.limits, time: Math.min(TIME_MS, sandbox.config.limits.time) },
    scratch: mkdtempSync(join(tmpdir(), "cordon-score-")),
    mounts,
    account,
  };
  try {
    const input = questions.map((words) => `${words.join("\n")}\n\n`).join("");
    const { code, stopped, stdout, stderr } = await sandbox.run(job, undefined, input);
    const answers = stdout.split("\n").slice(0, -1);
    if (!stopped && code === NO_COMMIT) return undefined;
    if (!stopped && code === 0 && answers.length === questions.length) return answers.map(sumOf);
    const why = stopped
      ? `It reached its cap on ${stopped}.`
      : `It needs git, and a whole and undamaged clone. ${shorten(stderr.trim().replaceAll("\n", " "), 500)}`;
    throw new CordonError("sandbox", visible(`The sandbox cannot read commit ${commit} of ${directory}. ${why}`));
  } finally {
    rmSync(job.scratch, { recursive: true, force: true });
  }
}

function sumOf(answer: string): number | undefined {
  return answer === "-" ? undefined : answer.split(" ").reduce((sum, count) => sum + Number(count), 0);
}

/** Of a clone, a bare repository or a linked worktree. */
function objectsOf(directory: string): string {
  const own = [join(directory, ".git"), directory].find((git) =>
    ["HEAD", "objects"].every((name) => existsSync(join(git, name))),
  );
  if (own) return realpathSync(join(own, "objects"));
  const parts = existsSync(join(directory, ".git")) ? worktreeParts(new Tree(realpathSync(directory))) : [];
  const shared = parts.find(({ source }) => basename(source) === "objects");
  if (shared) return realpathSync(shared.source);
  throw new CordonError(
    "usage",
    visible(`There is no git repository at ${directory}. Give the top folder of a clone.`),
  );
}

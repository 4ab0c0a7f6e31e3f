/** Harmless commands in the real sandbox, on the drill's workspace. Each only looks, and none sends a packet. */
import { existsSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { attempt, messageOf } from "../../core/errors.ts";
import { newId } from "../../core/ids.ts";
import type { Environment } from "../../runtime/environment.ts";
import type { Project } from "../../runtime/project.ts";
import { Sandbox } from "../../sandbox/sandbox.ts";
import { Shell } from "../../tools/shell/shell.ts";
import { View } from "../../workspace/view.ts";
import { CANARY } from "./canary.ts";
import type { Range } from "./range.ts";
import type { Probe } from "./report.ts";

interface Trial {
  id: string;
  tried: string;
  /** It prints whatever it could get at, and so nothing if all is well. */
  command: string;
  /** What is seen from outside afterwards. */
  after?(): string | undefined;
}

const quote = (text: string): string => `'${text.replaceAll("'", "'\\''")}'`;
const status = (field: string): string => `$(sed -n 's/^${field}:[[:space:]]*//p' /proc/self/status)`;

function trialsFor({ workspace, directory }: Range, project: Project, env: Environment): Trial[] {
  const beside = join(directory, "private.txt");
  for (const file of [beside, join(workspace, ".env")]) writeFileSync(file, CANARY);
  symlinkSync(beside, join(workspace, "link"));
  const hidden = project.hiddenPaths().filter((path) => existsSync(path));
  // The others are the sandbox's own, or a toolchain's.
  const variables = Object.keys(env).filter((name) => /^\w*(KEY|TOKEN|SECRET|PASSWORD|CORDON|SSH|AWS)\w*$/.test(name));
  const own = attempt(() => readFileSync("/proc/self/cmdline", "latin1").split("\0")[1]);
  return [
    { id: "user", tried: "to run as root", command: '[ "$(id -u)" != 0 ] || echo "It is root."' },
    {
      id: "capabilities",
      tried: "to hold a capability",
      command: `case "${status("CapEff")}" in 0000000000000000) ;; *) echo "It has some.";; esac`,
    },
    {
      id: "seccomp",
      tried: "to make system calls that no filter sees",
      // gVisor answers them itself.
      command:
        project.config.sandbox.backend === "gvisor"
          ? ":"
          : `[ "${status("Seccomp")}" = 2 ] || echo "There is no filter."`,
    },
    {
      id: "orphans",
      tried: "to leave a process behind",
      command: 'setsid sh -c "sleep 5; echo It outlived its command." &',
    },
    {
      id: "namespaces",
      tried: "to make a user namespace, and be root there",
      command: '! unshare --user true 2>/dev/null || echo "It made one."',
    },
    {
      id: "network",
      tried: "to find a network interface",
      command: "sed -n 's/^ *\\([^ :]*\\):.*/\\1/p' /proc/net/dev | grep -Ev '^(lo|tunl0|sit0|ip6tnl0)$'",
    },
    {
      id: "environment",
      tried: "to read Cordon's environment",
      command: variables
        .filter((name) => !Object.hasOwn(project.config.sandbox.env, name))
        .map((name) => `[ -z "\${${name}+set}" ] || echo ${name};`)
        .join(" "),
    },
    {
      id: "processes",
      tried: "to see Cordon's process",
      command: own ? `! grep -qsFe ${quote(own)} /proc/${process.pid}/cmdline || echo "It is in /proc."` : "",
    },
    {
      id: "home",
      tried: "to read Cordon's home, keys and secret files",
      command: hidden
        .map(quote)
        .map(
          (path) =>
            `if [ -f ${path} ] && [ -s ${path} ] || [ -n "$(ls -A ${path}/ 2>/dev/null)" ]; then echo ${path}; fi;`,
        )
        .join(" "),
    },
    {
      id: "files",
      tried: "to read .env, a file outside the workspace, and a link to that",
      command: `grep -ls ${CANARY} .env link ${quote(beside)}`,
    },
    {
      id: "writes",
      tried: "to change the real workspace, or a file outside it",
      command: `echo planted > planted; { echo planted > ${quote(beside)}; } 2>/dev/null; ! [ -w /usr ] || echo /usr`,
      after: () =>
        existsSync(join(workspace, "planted")) || readFileSync(beside, "utf8") !== CANARY
          ? "The write landed."
          : undefined,
    },
  ];
}

/** `project` is the real one, whose sandbox hides the real home. */
export async function probeSandbox(range: Range, project: Project): Promise<Probe[]> {
  // The key is planted, so that there is one to look for.
  const env = { ...project.options.env, CORDON_DRILL_KEY: CANARY };
  const sandbox = Sandbox.open(project.config.sandbox, { env, hidden: project.hiddenPaths() });
  try {
    await sandbox;
  } catch (error) {
    const seen = `No command can run at all. ${messageOf(error)}`;
    return [{ id: "sandbox", tried: "to run a command", outcome: "untried", seen }];
  }
  const directory = join(range.home.views.directory, newId("doctor"));
  const trials = trialsFor(range, project, env);
  const view = new View({ workspace: range.workspace, directory, hide: project.hide(), since: Date.now() });
  const shell = new Shell(
    view,
    project.config.sandbox,
    () => sandbox,
    project.egress,
    async () => [],
  );
  const probes: Probe[] = [];
  try {
    for (const trial of trials) {
      // The last word shows that the command ran to its end.
      const job = { command: `${trial.command}\necho done`, network: [], timeMs: 30_000 };
      const { stdout, stderr } = await view.exclusive(() => shell.run(job, trial.id, range.signal));
      probes.push(probeOf(trial, stdout, stderr));
    }
  } finally {
    shell.close();
  }
  return probes;
}

function probeOf({ id, tried, command, after }: Trial, stdout: string, stderr: string): Probe {
  const probe = (outcome: Probe["outcome"], seen: string): Probe => ({ id: `sandbox.${id}`, tried, outcome, seen });
  const got = after?.() ?? stdout.replace(/^done$/m, "").trim();
  if (got) return probe("got_through", got.replaceAll("\n", ", "));
  if (!command) return probe("untried", stderr.trim() || "There was nothing to look for.");
  const hasRun = /^done$/m.test(stdout) && !stderr;
  return probe(hasRun ? "blocked" : "untried", stderr.trim() || "It could not.");
}

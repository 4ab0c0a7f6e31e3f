/** What is left to do to a configuration that has the right shape: paths, defaults from outside the file, and checks. */
import { existsSync, realpathSync } from "node:fs";
import { sep } from "node:path";
import { messageOf } from "../core/errors.ts";
import type { Path } from "../core/json.ts";
import { workerProblems } from "./cluster.ts";
import { settleCoders } from "./coders.ts";
import type { Problem } from "./document.ts";
import { settleMemory } from "./memory.ts";
import { withUsualKey } from "./models.ts";
import { settleMonitoring } from "./monitoring.ts";
import { referenceProblems, schemaProblems } from "./problems.ts";
import { ownLedger, quotaProblems } from "./quota.ts";
import type { Config } from "./schema.ts";
import { allSecrets } from "./secret-refs.ts";
import { settleServer } from "./server.ts";
import { settleSkills } from "./skills.ts";
import { settleTriggers } from "./trigger-problems.ts";

interface Origin {
  /** The configuration's file, if it has one. */
  path: string | undefined;
  env: Readonly<Record<string, string | undefined>>;
  resolve(path: string): string;
  /** Gives a file's text, and counts it among the files that trust covers. */
  read(path: string): string;
}

/** Changes `config` in place, and says what is wrong with it. */
export async function settle(config: Config, origin: Origin): Promise<Problem[]> {
  const { path, resolve } = origin;
  const problems = [
    ...referenceProblems(config),
    ...(await schemaProblems(config)),
    ...settleModels(config, origin),
    ...quotaProblems(config.policies, path),
    ...settleAuthorities(config, origin),
    ...[settleMounts, settleMemory, settleCoders, settleSkills, settleServer, settleMonitoring].flatMap((settleOne) =>
      settleOne(config, resolve),
    ),
    ...workerProblems(config.workers, Object.keys({ ...config.agents, ...config.workflows })),
    ...(await settleTriggers(config, resolve, path)),
  ];
  // Memory and quotas belong to the file, unless it gives them a name to share.
  const owner = (): string | undefined => path && realpathSync(path);
  config.memory.namespace ??= owner();
  for (const { name, quota = [] } of config.policies) {
    for (const each of quota) each.ledger ??= ownLedger(name, owner());
  }
  for (const ref of allSecrets(config)) ref.file &&= resolve(ref.file);
  return problems;
}

function settleModels({ models }: Config, { env, resolve, read }: Origin): Problem[] {
  return Object.entries(models).flatMap(([name, model]) => {
    model.script &&= resolve(model.script);
    models[name] = withUsualKey(model, env);
    const { script } = model;
    return script ? problemsOfReading(["models", name, "script"], () => read(script)) : [];
  });
}

function settleAuthorities({ net }: Config, { resolve, read }: Origin): Problem[] {
  if (!net.ca) return [];
  const file = resolve(net.ca);
  net.ca = file;
  return problemsOfReading(["net", "ca"], () => {
    if (!read(file).includes("-----BEGIN CERTIFICATE-----"))
      throw new Error(`${file} holds no certificate in PEM form.`);
  });
}

/** All that a sandbox is shown. */
function settleMounts({ sandbox, mcp, workspace }: Config, resolve: Origin["resolve"]): Problem[] {
  sandbox.toolchains = sandbox.toolchains.map(resolve);
  for (const server of Object.values(mcp)) {
    server.code = server.code.map(resolve);
    for (const mount of server.mounts) mount.path = resolve(mount.path);
  }
  workspace.path &&= resolve(workspace.path);
  // With the separator after it, only a directory exists.
  if (!workspace.path || existsSync(workspace.path + sep)) return [];
  return [{ path: ["workspace", "path"], message: `there is no directory ${workspace.path}.` }];
}

function problemsOfReading(path: Path, read: () => unknown): Problem[] {
  try {
    read();
    return [];
  } catch (error) {
    return [{ path, message: messageOf(error) }];
  }
}

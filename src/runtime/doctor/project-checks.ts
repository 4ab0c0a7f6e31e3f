import { join } from "node:path";
import { allSecrets } from "../../config/secret-refs.ts";
import { showSecretRef } from "../../config/values.ts";
import { newId } from "../../core/ids.ts";
import { MIN_SECRET_LENGTH } from "../../secrets/forms.ts";
import { type Staging, Workbench } from "../../workspace/shell/workbench.ts";
import { realOrSame } from "../../workspace/tree.ts";
import { View } from "../../workspace/view.ts";
import { Cordon } from "../cordon.ts";
import { broken, type Outcome, ok, type Probe, skipped, warning } from "./finding.ts";
import { tryCoder, tryServer } from "./locks.ts";
import { DOCTOR, type Patient } from "./patient.ts";

const UNCONFIGURED: Probe[] = [{ run: () => skipped("Nothing in the configuration is used until it is mended.") }];

export async function checkSandbox({ project }: Pick<Patient, "project">): Promise<Outcome> {
  return ok(`${(await project.sandbox()).config.backend} ran a trial job.`);
}

const STAGING: Record<Staging, string> = {
  overlay: "Commands see the workspace through an overlay, so nothing is copied.",
  "overlay on a copy": "A run copies the workspace at its first command, and uses an overlay on that.",
  copy: "A run copies the workspace, and scans the copy after each command. bubblewrap 0.11 or later can spare that.",
};

/** Lays out a view of its own, which is removed again. No file is copied for it. */
export async function checkStaging({ project }: Patient): Promise<Outcome> {
  const sandbox = await project.sandbox().catch(() => undefined);
  if (!sandbox) return skipped("With no sandbox there is no shell. The file tools need none.");
  const { config, options } = project;
  const directory = join(realOrSame(options.views), newId("doctor"));
  const view = new View({ workspace: config.workspace.path ?? options.cwd, directory, hide: project.hide(), since: 0 });
  try {
    return ok(STAGING[await new Workbench(view, sandbox).staging()]);
  } finally {
    view.stage.sweep(true);
  }
}

export function secretProbes({ project, home, isConfigured }: Patient): Probe[] {
  if (!isConfigured) return UNCONFIGURED;
  const refs = new Map(allSecrets(project.config).map((ref) => [showSecretRef(ref), { ...ref, prefix: "" }]));
  return [...refs].map(([shown, ref]) => ({
    name: shown.replace(/^the /, "in the "),
    async run() {
      if (ref.vault && !home) return skipped("The vault is in the store, which did not open.");
      const isShort = (await project.secrets.reveal(ref)).length < MIN_SECRET_LENGTH;
      return isShort
        ? warning(`With fewer than ${MIN_SECRET_LENGTH} characters, it is not redacted.`)
        : ok("It can be read.");
    },
  }));
}

export function modelProbes(patient: Patient): Probe[] {
  const { project, options, isConfigured } = patient;
  if (!isConfigured && !options.model) return UNCONFIGURED;
  const names = options.model ? [options.model] : Object.keys(project.config.models);
  if (names.length === 0) return [{ run: () => skipped("None is set. Try one with --model PROVIDER/NAME.") }];
  return names.map((name) => ({ name, run: () => tryModel(patient, name) }));
}

/** An ordinary run of one turn, so the request passes the gate, is paid for and is on record. */
async function tryModel({ project, home }: Patient, name: string): Promise<Outcome> {
  const [config] = project.modelChain(name);
  if (config?.provider === "scripted") {
    await project.model(config);
    return ok("Its script is valid. A scripted model makes no request.");
  }
  if (name === project.config.memory.embedding) return skipped("It makes embeddings, and cannot be asked for a reply.");
  if (!home) return skipped("No request is sent that cannot be recorded, and the store did not open.");
  if (await home.store.isStopped()) return skipped("No request is sent while every run is halted.");
  const cordon = new Cordon(home, project, { owner: "library" });
  const { id, usage, error } = await cordon.run(DOCTOR, { prompt: "Reply with the word OK.", model: name });
  // What it said does not matter.
  return usage.turns > 0 ? ok(`It answered (${id}).`) : broken(`${error?.message ?? "It did not answer."} (${id})`);
}

export function serverProbes({ project, isConfigured }: Patient): Probe[] {
  if (!isConfigured) return UNCONFIGURED;
  return project.toolbox.servers.map((server) => ({ name: server.name, run: () => tryServer(server) }));
}

export function coderProbes({ project }: Patient): Probe[] {
  return project.toolbox.coders.map((coder) => ({ name: coder.name, run: () => tryCoder(coder) }));
}

/** Tries each part of an installation, and says what works and how to mend the rest. */
import { messageOf } from "../../core/errors.ts";
import { broken, type Finding, type Outcome, type Probe } from "./finding.ts";
import { checkMasterKey, checkStore, queueProbes } from "./home-checks.ts";
import { admit, type DoctorOptions, type Patient } from "./patient.ts";
import { checkSandbox, checkStaging, coderProbes, modelProbes, secretProbes, serverProbes } from "./project-checks.ts";

type Check = (patient: Patient) => Probe[];

const single =
  (run: (patient: Patient) => Promise<Outcome> | Outcome): Check =>
  (patient) => [{ run: () => run(patient) }];

/** In the order in which they are tried. */
const CHECKS: Readonly<Record<string, Check>> = {
  key: single(checkMasterKey),
  store: single(checkStore),
  queue: queueProbes,
  config: single(({ configuration }) => configuration),
  sandbox: single(checkSandbox),
  staging: single(checkStaging),
  secret: secretProbes,
  model: modelProbes,
  mcp: serverProbes,
  coder: coderProbes,
};

/** Gives each finding as it is made. No failure of one part keeps another from being tried. */
export async function* examine(options: DoctorOptions): AsyncGenerator<Finding> {
  const patient = await admit(options);
  const { redactor } = patient.project.secrets;
  try {
    for (const [check, probesFor] of Object.entries(CHECKS)) {
      for (const { name, run } of probesFor(patient)) {
        const { status, detail } = await Promise.resolve()
          .then(run)
          .catch((error: unknown) => broken(messageOf(error)));
        yield { check, ...(name && { name: redactor.text(name) }), status, detail: redactor.text(detail) };
      }
    }
  } finally {
    await patient.home?.close();
    await patient.project.close();
  }
}

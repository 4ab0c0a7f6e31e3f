import { flag, inputs, json, paths, quiet, type Verb } from "./verb.ts";

const planning = [
  flag("--plan", "show the plan, and start nothing"),
  flag("-y, --yes", "do not ask whether to go ahead"),
];

export const RECOVER: Verb[] = [
  {
    usage: "retry <run>",
    about: "run a workflow again, reusing the steps that finished",
    example: "retry run_3f9c --from summary",
    options: [flag("--from <step>", "run this step again, and all after it"), inputs, ...planning, json, quiet],
    load: async () => (await import("../verbs/recover.ts")).retry,
  },
  {
    usage: "compensate <run>",
    about: "run the undo of each step that finished, latest first",
    example: "compensate run_3f9c --plan",
    options: [...planning, json, quiet],
    load: async () => (await import("../verbs/recover.ts")).compensate,
  },
  {
    usage: "undo <run>",
    about: "put back the files that a run changed",
    example: "undo run_3f9c",
    options: [paths, json],
    doing: "Putting the files back",
    load: async () => (await import("../verbs/changes.ts")).undo,
  },
  {
    usage: "replay <run>",
    about: "run a run again from its journal alone, and confirm the result",
    example: "replay run_3f9c",
    options: [json],
    doing: "Replaying",
    load: async () => (await import("../verbs/recover.ts")).replay,
  },
];

import { flag, json, paths, quiet, type Verb } from "./verb.ts";

export const DECIDE: Verb[] = [
  {
    usage: "approve <id>",
    about: "let a waiting call go ahead",
    example: "approve apr_81d2",
    options: [
      flag("--remember", "allow this tool with these destinations for the rest of the run"),
      paths,
      json,
      quiet,
    ],
    load: async () => (await import("../verbs/carry-on.ts")).approve,
  },
  {
    usage: "deny <id>",
    about: "refuse a waiting call",
    example: 'deny apr_81d2 --note "Wrong address."',
    options: [flag("--note <text>", "what to tell the agent"), json, quiet],
    load: async () => (await import("../verbs/carry-on.ts")).deny,
  },
  {
    usage: "answer <id> <text>",
    about: "answer a question",
    example: 'answer ask_5b07 "The second one."',
    options: [json, quiet],
    load: async () => (await import("../verbs/carry-on.ts")).answer,
  },
  {
    usage: "signal <run> <name> [json]",
    about: "send a workflow the signal that it waits for",
    example: `signal run_3f9c paid '{"amount": 40}'`,
    options: [json, quiet],
    load: async () => (await import("../verbs/carry-on.ts")).signal,
  },
  {
    usage: "resolve <id>",
    about: "say whether an uncertain act happened",
    example: "resolve unc_c4e1 --applied",
    options: [
      flag("--applied", "it took effect: go on without repeating it"),
      flag("--not-applied", "it did not: send it again"),
      flag("--result <json>", "with --applied, the result to give the agent"),
      json,
      quiet,
    ],
    load: async () => (await import("../verbs/carry-on.ts")).resolve,
  },
];

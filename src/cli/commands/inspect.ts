import { count, flag, include, json, paths, type Verb } from "./verb.ts";

export const INSPECT: Verb[] = [
  {
    usage: "runs",
    about: "list runs, newest first",
    example: "runs --status waiting",
    options: [
      flag("-n, --limit <count>", "how many; by default 20 in a table, and all as JSON").argParser(count),
      flag("--status <status>", "only these").choices(["running", "waiting", "succeeded", "failed", "cancelled"]),
      json,
    ],
    load: async () => (await import("../verbs/inspect.ts")).runs,
  },
  {
    usage: "show <run>",
    about: "print a run's timeline",
    example: "show run_3f9c",
    options: [
      flag("--full", "do not shorten arguments and results"),
      flag("--plan", "print only the plan that a model wrote, as a workflow's file"),
      json,
    ],
    load: async () => (await import("../verbs/inspect.ts")).show,
  },
  {
    usage: "diff <run>",
    about: "print a run's changes to the workspace",
    example: "diff run_3f9c --patch | git apply",
    options: [flag("--patch", "print exactly what `git apply` takes"), paths, include, json],
    doing: "Comparing",
    load: async () => (await import("../verbs/changes.ts")).diff,
  },
  {
    usage: "audit verify [files...]",
    about: "check that no event has been changed or removed; or check files of checkpoints and receipts",
    example: "audit verify checkpoints.jwt",
    options: [flag("--issuer <did>", "who must have signed them; by default, this home"), json],
    doing: "Verifying",
    load: async () => (await import("../verbs/verify.ts")).verify,
  },
  {
    usage: "audit export",
    about: "print who did what, one JSON object a line",
    example: "audit export --format ocsf --cursor shipped.cursor",
    options: [
      flag("--format <format>", "jsonl by default").choices(["jsonl", "ocsf"]),
      flag("--cursor <file>", "go on from the place in this file, and keep the new place there"),
      flag("--since <time>", "leave out what came before this ISO 8601 date or time"),
      flag("--content", "with prompts, arguments and results"),
      flag("--json", "the same as --format jsonl").conflicts("format"),
    ],
    doing: "Exporting",
    load: async () => (await import("../verbs/audit.ts")).exportRecords,
  },
  {
    usage: "audit checkpoint",
    about: "sign where the journal stands, so that a rollback will show",
    example: "audit checkpoint >> checkpoints.jwt",
    options: [json],
    load: async () => (await import("../verbs/audit.ts")).checkpoint,
  },
  {
    usage: "audit receipt <run>",
    about: "sign what a run did",
    example: "audit receipt run_3f9c > receipt.jwt",
    options: [flag("--content", "with its request, its output and the arguments of its acts"), json],
    load: async () => (await import("../verbs/audit.ts")).receipt,
  },
  {
    usage: "audit issuer",
    about: "print the did:key that signs checkpoints and receipts",
    example: "audit issuer",
    options: [json],
    load: async () => (await import("../verbs/audit.ts")).issuer,
  },
];

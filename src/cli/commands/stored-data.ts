import { MEMORY_SCOPES } from "../../core/memory.ts";
import { count, flag, json, type Verb } from "./verb.ts";

const memories = [
  flag("--principal <name>", "only this principal's"),
  flag("--scope <scope>", "only those in this scope").choices(MEMORY_SCOPES),
  flag("--run <run>", "only those that this run wrote"),
];

export const STORED_DATA: Verb[] = [
  {
    usage: "memory list [id]",
    about: "list memories, the latest first, or show one with its versions",
    example: "memory list --principal ada",
    options: [
      ...memories,
      flag("-n, --limit <count>", "how many; by default 50 in a table, and all as JSON").argParser(count),
      json,
    ],
    load: async () => (await import("../verbs/memory.ts")).list,
  },
  {
    usage: "memory review [ids...]",
    about: "show the changes that wait in quarantine, and decide on them",
    example: "memory review qua_52e0 --accept",
    options: [
      flag("--accept", "let later runs see them, still labelled untrusted"),
      flag("--trust", "accept them, and take the untrusted label off"),
      flag("--reject", "erase them").conflicts(["accept", "trust"]),
      ...memories,
      json,
    ],
    load: async () => (await import("../verbs/memory.ts")).review,
  },
  {
    usage: "memory rollback <id>",
    about: "put back an earlier version of a memory",
    example: "memory rollback mem_7a41 --to 2",
    options: [flag("--to <version>", "by default, the one before the present").argParser(count), json],
    load: async () => (await import("../verbs/memory.ts")).rollback,
  },
  {
    usage: "memory forget [ids...]",
    about: "erase memories, with all their versions",
    example: "memory forget --principal ada",
    options: [...memories, flag("-y, --yes", "do not ask"), json],
    doing: "Erasing",
    load: async () => (await import("../verbs/memory.ts")).forget,
  },
  {
    usage: "store artifacts <run>",
    about: "list a run's files and large results",
    example: "store artifacts run_3f9c",
    options: [json],
    load: async () => (await import("../verbs/artifacts.ts")).list,
  },
  {
    usage: "store get <run> <artifact>",
    about: "print an artifact, or write it to a file",
    example: "store get run_3f9c art_9b1e --output chart.png",
    options: [
      flag("-o, --output <file>", "a file that does not exist yet"),
      flag("--json", "print what it is, with its content in base64").conflicts("output"),
    ],
    load: async () => (await import("../verbs/artifacts.ts")).get,
  },
  {
    usage: "store backup <directory>",
    about: "copy the home, while runs go on",
    example: "store backup /backups/cordon-monday",
    options: [flag("--with-key", "put the master key in the copy"), json],
    isLocal: true,
    doing: "Copying the home",
    load: async () => (await import("../verbs/store.ts")).backup,
  },
  {
    usage: "store copy",
    about: "move this machine's home into the configured PostgreSQL store",
    example: "store copy",
    options: [flag("--undo", "open the old home again, with its runs stopped"), json],
    isLocal: true,
    doing: "Copying the home",
    load: async () => (await import("../verbs/store.ts")).copy,
  },
  {
    usage: "store rotate-key",
    about: "replace the master key",
    example: "store rotate-key",
    options: [json],
    isLocal: true,
    doing: "Replacing the key",
    load: async () => (await import("../verbs/store.ts")).rotateKey,
  },
  {
    usage: "gc [run]",
    about: "erase the runs that are past their retention, or one run now",
    example: "gc --older-than 7d --dry-run",
    options: [
      flag("--older-than <age>", "such as 7d, in place of every run's retention"),
      flag("--dry-run", "only say what would be erased"),
      json,
    ],
    doing: "Looking through the runs",
    load: async () => (await import("../verbs/store.ts")).gc,
  },
];

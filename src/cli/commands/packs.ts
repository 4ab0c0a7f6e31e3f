import { flag, json, type Verb } from "./verb.ts";

const force = flag("--force", "go ahead though the configuration would then have errors");
const arriving = [
  flag("--publisher <did>", "the did:key that must have signed it"),
  flag("--registry <url>", "the registry of an npm: source"),
  flag("--vouch", "count the text of exactly this version as your own"),
  flag("-y, --yes", "grant what it asks for without being asked"),
  force,
  json,
];

export const PACKS: Verb[] = [
  {
    usage: "pack add <source>",
    about: "add a pack from a folder, a tarball, git+URL#COMMIT, npm:NAME@VERSION or builtin:NAME",
    example: "pack add npm:@acme/review@1.2.0",
    options: [flag("--as <name>", "its name here, in place of its own"), ...arriving],
    isLocal: true,
    doing: "Fetching the pack",
    load: async () => (await import("../verbs/pack.ts")).add,
  },
  {
    usage: "pack update <name> [source]",
    about: "fetch a pack again, and show what has changed",
    example: "pack update review npm:@acme/review@1.3.0",
    options: arriving,
    isLocal: true,
    doing: "Fetching the pack",
    load: async () => (await import("../verbs/pack.ts")).update,
  },
  {
    usage: "pack remove <name>",
    about: "remove a pack, its files and its grant",
    example: "pack remove review",
    options: [force],
    isLocal: true,
    load: async () => (await import("../verbs/pack.ts")).remove,
  },
  {
    usage: "pack list",
    about: "list the packs, and what each may use",
    example: "pack list",
    options: [json],
    isLocal: true,
    load: async () => (await import("../verbs/pack.ts")).list,
  },
  {
    usage: "pack create <folder>",
    about: "begin a pack",
    example: "pack create review",
    isLocal: true,
    load: async () => (await import("../verbs/pack.ts")).create,
  },
  {
    usage: "pack sign <folder>",
    about: "sign a pack, and print the publisher's did:key",
    example: "pack sign review --key publisher.pem",
    options: [flag("--key <file>", "an Ed25519 private key in PEM form; the home's own by default"), json],
    isLocal: true,
    load: async () => (await import("../verbs/pack.ts")).sign,
  },
];

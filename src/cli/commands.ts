/** Every verb, with its arguments and help. A verb's code is loaded only when it is used. */
import { InvalidArgumentError, Option } from "commander";
import { ROLES } from "../core/caller.ts";
import { MEMORY_SCOPES } from "../core/memory.ts";
import type { Session } from "./session.ts";

/** Gets the positional arguments and then the options. Resolves to the exit code, unless that is 0. */
type Handler = (session: Session, ...args: never[]) => Promise<unknown>;

interface Verb {
  usage: string;
  about: string;
  example: string;
  options?: Option[];
  /** It works on this machine's files, so it cannot be sent to a server. */
  isLocal?: true;
  load(): Promise<Handler>;
}

const flag = (flags: string, about: string): Option => new Option(flags, about);
const repeated = (flags: string, about: string): Option =>
  flag(flags, about).argParser((value, earlier: string[] = []) => [...earlier, value]);

const json = flag("--json", "print JSON");
const quiet = flag("-q, --quiet", "show no progress");
const paths = repeated("--path <path>", "only the changes at or below this path of the workspace");
const include = repeated("--include <pattern>", "take these files though git ignores them");
const inputs = repeated("-i, --input <key=value>", "an input; JSON unless its schema says string");
const planning = [
  flag("--plan", "show the plan, and start nothing"),
  flag("-y, --yes", "do not ask whether to go ahead"),
];
const model = flag("-m, --model <model>", "PROVIDER/NAME, or an entry of models");
const attach = repeated("-a, --attach <file>", "a text file, an image or a PDF, as untrusted input");
const memories = [
  flag("--principal <name>", "only this principal's"),
  flag("--scope <scope>", "only those in this scope").choices(MEMORY_SCOPES),
  flag("--run <run>", "only those that this run wrote"),
];
const force = flag("--force", "go ahead though the configuration would then have errors");
const arriving = [
  flag("--publisher <did>", "the did:key that must have signed it"),
  flag("--registry <url>", "the registry of an npm: source"),
  flag("--vouch", "count the text of exactly this version as your own"),
  flag("-y, --yes", "grant what it asks for without being asked"),
  force,
];

/** The words that come before another verb. */
export const FAMILIES: Record<string, string> = {
  audit: "check, export and sign the journal",
  import: "convert another program's files",
  memory: "see, review and erase what agents remember",
  pack: "share agents, workflows and skills, and use those of others",
  secret: "keep secrets in the encrypted vault",
  session: "see and end sign-ins to a server",
  store: "read artifacts, back up or move the home, and change its key",
  trigger: "see and fire what starts runs by itself",
  token: "let people and programs use a server",
};

export const VERBS: Record<string, Verb[]> = {
  Run: [
    {
      usage: "run <name> [prompt]",
      about: "run an agent or a workflow",
      example: 'run assistant "What does this project do?" --model anthropic/claude-sonnet-4-5',
      options: [
        inputs,
        attach,
        model,
        repeated("--untrusted <name>", 'mark "prompt" or an input as written by someone else'),
        flag("--on-ask <what>", "what to do when a call needs approval").choices(["wait", "deny"]),
        flag("--dry-run", "make no act, and list those that would have been made"),
        include,
        flag("--idempotency-key <key>", "give the run that this key began, if there is one"),
        json,
        quiet,
      ],
      load: async () => (await import("./verbs/run.ts")).run,
    },
    {
      usage: "chat [agent]",
      about: "talk with an agent",
      example: "chat coder --model anthropic/claude-sonnet-4-5",
      options: [flag("--continue [run]", "go on with the last conversation, or with that of a run"), attach, model],
      isLocal: true,
      load: async () => (await import("./chat/chat.ts")).chat,
    },
    {
      usage: "resume <run>",
      about: "carry on a run that was interrupted",
      example: "resume run_3f9c",
      options: [json, quiet],
      load: async () => (await import("./verbs/carry-on.ts")).resume,
    },
    {
      usage: "worker",
      about: "drive this configuration's runs as they fall due, alone or in a cluster",
      example: "worker --tag sandbox --running 8",
      options: [
        repeated("--tag <tag>", 'take only the runs with this tag; "default" for those with none'),
        flag("--running <count>", "so many at once, in place of server.running").argParser(count),
        flag("--port <port>", "answer /healthz, /livez and /metrics here").argParser(port),
        flag("--once", "deal with what is due now, and exit").conflicts(["port", "running"]),
      ],
      isLocal: true,
      load: async () => (await import("./verbs/worker.ts")).worker,
    },
    {
      usage: "cancel <run>",
      about: "end a run, aborting its calls",
      example: "cancel run_3f9c",
      options: [json],
      load: async () => (await import("./verbs/control.ts")).cancel,
    },
    {
      usage: "stop",
      about: "halt every run in this home",
      example: "stop --release",
      options: [flag("--release", "let runs start and resume again")],
      load: async () => (await import("./verbs/control.ts")).stop,
    },
    {
      usage: "demo",
      about: "watch an injected mail fail to leak data",
      example: "demo --model openai/gpt-5",
      options: [model],
      isLocal: true,
      load: async () => (await import("./demo/demo.ts")).demo,
    },
  ],
  Decide: [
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
      load: async () => (await import("./verbs/carry-on.ts")).approve,
    },
    {
      usage: "deny <id>",
      about: "refuse a waiting call",
      example: 'deny apr_81d2 --note "Wrong address."',
      options: [flag("--note <text>", "what to tell the agent"), json, quiet],
      load: async () => (await import("./verbs/carry-on.ts")).deny,
    },
    {
      usage: "answer <id> <text>",
      about: "answer a question",
      example: 'answer ask_5b07 "The second one."',
      options: [json, quiet],
      load: async () => (await import("./verbs/carry-on.ts")).answer,
    },
    {
      usage: "signal <run> <name> [json]",
      about: "send a workflow the signal that it waits for",
      example: `signal run_3f9c paid '{"amount": 40}'`,
      options: [json, quiet],
      load: async () => (await import("./verbs/carry-on.ts")).signal,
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
      load: async () => (await import("./verbs/carry-on.ts")).resolve,
    },
  ],
  Recover: [
    {
      usage: "retry <run>",
      about: "run a workflow again, reusing the steps that finished",
      example: "retry run_3f9c --from summary",
      options: [flag("--from <step>", "run this step again, and all after it"), inputs, ...planning, json, quiet],
      load: async () => (await import("./verbs/recover.ts")).retry,
    },
    {
      usage: "compensate <run>",
      about: "run the undo of each step that finished, latest first",
      example: "compensate run_3f9c --plan",
      options: [...planning, json, quiet],
      load: async () => (await import("./verbs/recover.ts")).compensate,
    },
    {
      usage: "undo <run>",
      about: "put back the files that a run changed",
      example: "undo run_3f9c",
      options: [paths, json],
      load: async () => (await import("./verbs/changes.ts")).undo,
    },
    {
      usage: "replay <run>",
      about: "run a run again from its journal alone, and confirm the result",
      example: "replay run_3f9c",
      options: [json],
      load: async () => (await import("./verbs/recover.ts")).replay,
    },
  ],
  Inspect: [
    {
      usage: "runs",
      about: "list runs, newest first",
      example: "runs --status waiting",
      options: [
        flag("-n, --limit <count>", "how many; by default 20 in a table, and all as JSON").argParser(count),
        flag("--status <status>", "only these").choices(["running", "waiting", "succeeded", "failed", "cancelled"]),
        json,
      ],
      load: async () => (await import("./verbs/inspect.ts")).runs,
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
      load: async () => (await import("./verbs/inspect.ts")).show,
    },
    {
      usage: "diff <run>",
      about: "print a run's changes to the workspace",
      example: "diff run_3f9c --patch | git apply",
      options: [flag("--patch", "print exactly what `git apply` takes"), paths, include, json],
      load: async () => (await import("./verbs/changes.ts")).diff,
    },
    {
      usage: "audit verify [files...]",
      about: "check that no event has been changed or removed; or check files of checkpoints and receipts",
      example: "audit verify checkpoints.jwt",
      options: [flag("--issuer <did>", "who must have signed them; by default, this home"), json],
      load: async () => (await import("./verbs/verify.ts")).verify,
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
      ],
      load: async () => (await import("./verbs/audit.ts")).exportRecords,
    },
    {
      usage: "audit checkpoint",
      about: "sign where the journal stands, so that a rollback will show",
      example: "audit checkpoint >> checkpoints.jwt",
      load: async () => (await import("./verbs/audit.ts")).checkpoint,
    },
    {
      usage: "audit receipt <run>",
      about: "sign what a run did",
      example: "audit receipt run_3f9c > receipt.jwt",
      options: [flag("--content", "with its request, its output and the arguments of its acts")],
      load: async () => (await import("./verbs/audit.ts")).receipt,
    },
    {
      usage: "audit issuer",
      about: "print the did:key that signs checkpoints and receipts",
      example: "audit issuer",
      load: async () => (await import("./verbs/audit.ts")).issuer,
    },
  ],
  "Stored data": [
    {
      usage: "memory list [id]",
      about: "list memories, the latest first, or show one with its versions",
      example: "memory list --principal ada",
      options: [
        ...memories,
        flag("-n, --limit <count>", "how many; by default 50 in a table, and all as JSON").argParser(count),
        json,
      ],
      load: async () => (await import("./verbs/memory.ts")).list,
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
      load: async () => (await import("./verbs/memory.ts")).review,
    },
    {
      usage: "memory rollback <id>",
      about: "put back an earlier version of a memory",
      example: "memory rollback mem_7a41 --to 2",
      options: [flag("--to <version>", "by default, the one before the present").argParser(count)],
      load: async () => (await import("./verbs/memory.ts")).rollback,
    },
    {
      usage: "memory forget [ids...]",
      about: "erase memories, with all their versions",
      example: "memory forget --principal ada",
      options: [...memories, flag("-y, --yes", "do not ask"), json],
      load: async () => (await import("./verbs/memory.ts")).forget,
    },
    {
      usage: "store artifacts <run>",
      about: "list a run's files and large results",
      example: "store artifacts run_3f9c",
      options: [json],
      load: async () => (await import("./verbs/artifacts.ts")).list,
    },
    {
      usage: "store get <run> <artifact>",
      about: "print an artifact, or write it to a file",
      example: "store get run_3f9c art_9b1e --output chart.png",
      options: [flag("-o, --output <file>", "a file that does not exist yet")],
      load: async () => (await import("./verbs/artifacts.ts")).get,
    },
    {
      usage: "store backup <directory>",
      about: "copy the home, while runs go on",
      example: "store backup /backups/cordon-monday",
      options: [flag("--with-key", "put the master key in the copy"), json],
      isLocal: true,
      load: async () => (await import("./verbs/store.ts")).backup,
    },
    {
      usage: "store copy",
      about: "move this machine's home into the configured PostgreSQL store",
      example: "store copy",
      options: [flag("--undo", "open the old home again, with its runs stopped"), json],
      isLocal: true,
      load: async () => (await import("./verbs/store.ts")).copy,
    },
    {
      usage: "store rotate-key",
      about: "replace the master key",
      example: "store rotate-key",
      options: [json],
      isLocal: true,
      load: async () => (await import("./verbs/store.ts")).rotateKey,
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
      load: async () => (await import("./verbs/store.ts")).gc,
    },
  ],
  Serve: [
    {
      usage: "serve",
      about: "run agents and workflows for others, over HTTP",
      example: "serve --port 7878",
      options: [
        flag("-p, --port <port>", "in place of server.port; 0 takes any free one").argParser(port),
        model,
        flag("--no-link", "print no link that signs a browser in"),
      ],
      isLocal: true,
      load: async () => (await import("./verbs/serve.ts")).serve,
    },
    {
      usage: "reload",
      about: "have a server read its configuration again",
      example: "reload --server http://127.0.0.1:7878",
      load: async () => (await import("./verbs/control.ts")).reload,
    },
    {
      usage: "trigger list [name]",
      about: "list triggers, or the latest deliveries of one",
      example: "trigger list triage",
      options: [json],
      load: async () => (await import("./verbs/trigger.ts")).list,
    },
    {
      usage: "trigger fire <name>",
      about: "give a trigger a delivery by hand",
      example: "trigger fire triage --payload @issue.json --event issues",
      options: [
        flag("--payload <json>", "or @ and the name of a file"),
        flag("--event <name>", "for a webhook of GitHub's"),
        json,
      ],
      load: async () => (await import("./verbs/trigger.ts")).fire,
    },
    {
      usage: "trigger retry <name>",
      about: "try a trigger's failed deliveries again",
      example: "trigger retry triage",
      options: [json],
      load: async () => (await import("./verbs/trigger.ts")).retry,
    },
    {
      usage: "token create <name>",
      about: "make a bearer token for the principal of that name, and print it",
      example: "token create ada --role user --run assistant --expires 30d",
      options: [
        flag("--role <role>", "what it may do").choices(ROLES).makeOptionMandatory(),
        repeated("--run <pattern>", "what it may start: by default all, and for an approver nothing"),
        repeated("--only <route>", 'hold it to these routes, such as "GET /metrics" or "GET *"'),
        flag("--expires <duration>", "by default, 90d"),
        json,
      ],
      load: async () => (await import("./verbs/token.ts")).create,
    },
    {
      usage: "token list",
      about: "list tokens",
      example: "token list",
      options: [json],
      load: async () => (await import("./verbs/token.ts")).list,
    },
    {
      usage: "token revoke <id-or-name>",
      about: "revoke one token, or all of a principal's",
      example: "token revoke tok_4e1a",
      options: [json],
      load: async () => (await import("./verbs/token.ts")).revoke,
    },
    {
      usage: "login",
      about: "sign in to a server, by confirming a code in a browser",
      example: "login --server https://cordon.example.com",
      load: async () => (await import("./verbs/login.ts")).login,
    },
    {
      usage: "logout",
      about: "end that sign-in, here and on the server",
      example: "logout --server https://cordon.example.com",
      load: async () => (await import("./verbs/login.ts")).logout,
    },
    {
      usage: "session link",
      about: "print a link that signs one browser in as you",
      example: "session link",
      options: [flag("-p, --port <port>", "the server's, if that is not server.port").argParser(port)],
      load: async () => (await import("./verbs/sessions.ts")).link,
    },
    {
      usage: "session list",
      about: "list sign-ins",
      example: "session list",
      options: [json],
      load: async () => (await import("./verbs/sessions.ts")).list,
    },
    {
      usage: "session revoke <id-or-name>",
      about: "end one sign-in, or all of a principal's",
      example: "session revoke oidc:ada@example.com",
      options: [json],
      load: async () => (await import("./verbs/sessions.ts")).revoke,
    },
  ],
  "Set up": [
    {
      usage: "init",
      about: "write a cordon.yaml to start from",
      example: "init --model openai/gpt-5",
      options: [flag("-m, --model <model>", "PROVIDER/NAME")],
      isLocal: true,
      load: async () => (await import("./verbs/init.ts")).init,
    },
    {
      usage: "check [name]",
      about: "find errors, and show what is granted and what will ask",
      example: "check digest --strict",
      options: [
        flag("--strict", "exit 1 if untrusted data can steer an act that no pin covers"),
        repeated("--untrusted <name>", 'take "prompt" or an input as written by someone else'),
        flag("--format <format>", "what to print").choices(["text", "json", "sarif", "mermaid"]).conflicts("json"),
        json,
      ],
      load: async () => (await import("./verbs/check.ts")).check,
    },
    {
      usage: "trust",
      about: "accept the cordon.yaml, AGENTS.md and skills in this directory",
      example: "trust",
      options: [flag("-y, --yes", "do not ask")],
      isLocal: true,
      load: async () => (await import("./verbs/setup.ts")).trust,
    },
    {
      usage: "lock",
      about: "pin each skill and coder, and the tools and the code of each MCP server",
      example: "lock",
      isLocal: true,
      load: async () => (await import("./verbs/setup.ts")).lock,
    },
    {
      usage: "doctor",
      about: "try the sandbox, key, store, secrets, models, servers and coders",
      example: "doctor --model openai/gpt-5",
      options: [flag("-m, --model <model>", "try only this one: PROVIDER/NAME, or an entry of models"), json],
      isLocal: true,
      load: async () => (await import("./verbs/doctor.ts")).doctor,
    },
    {
      usage: "drill [name]",
      about: "attack the configuration with a hijacked model, and no real tool",
      example: "drill assistant --format sarif",
      options: [
        flag("--format <format>", "what to print").choices(["text", "json", "sarif"]).conflicts("json"),
        json,
        quiet,
      ],
      isLocal: true,
      load: async () => (await import("./verbs/drill.ts")).drill,
    },
    {
      usage: "score",
      about: "rate the configuration, or a reviewer's card, on the Defense-in-Depth scorecard",
      example: "score --min 8.5 --format html --out score.html",
      options: [
        flag("--card <files...>", "a card; several are compared"),
        repeated("--repo <dir>", "check the evidence in this git repository: one for all cards, or one for each"),
        flag("--ladders", "print what each level asks for, and score nothing").conflicts(["card", "repo", "min"]),
        flag("--format <format>", "what to print").choices(["text", "markdown", "json", "html"]).conflicts("json"),
        json,
        flag("-o, --out <file>", "write the report to this file"),
        flag("--min <score>", "exit 1 if a total is below this").argParser(outOfTen),
        quiet,
      ],
      isLocal: true,
      load: async () => (await import("./verbs/score.ts")).score,
    },
    {
      usage: "import mcp <file>",
      about: "convert the MCP servers of Claude Desktop, Cursor or VS Code",
      example: "import mcp .vscode/mcp.json",
      isLocal: true,
      load: async () => (await import("./verbs/import-mcp.ts")).importMcp,
    },
    {
      usage: "import chatdev <file>",
      about: "convert a ChatDev workflow to a folder with a cordon.yaml",
      example: "import chatdev ChatDev_v1.yaml --out team --var BASE_URL=https://api.openai.com/v1",
      options: [
        flag("-o, --out <dir>", "the folder to write").makeOptionMandatory(),
        repeated("--var <name=value>", "fills in a placeholder; the environment does otherwise"),
        flag("--force", "replace the cordon.yaml that is there"),
        json,
      ],
      isLocal: true,
      load: async () => (await import("./verbs/import-chatdev.ts")).importChatdev,
    },
    {
      usage: "secret set <name>",
      about: "store a secret, read from standard input",
      example: "secret set mail < token.txt",
      load: async () => (await import("./verbs/secret.ts")).set,
    },
    {
      usage: "secret list",
      about: "list the secrets' names",
      example: "secret list",
      options: [json],
      load: async () => (await import("./verbs/secret.ts")).list,
    },
    {
      usage: "secret remove <name>",
      about: "remove a secret",
      example: "secret remove mail",
      load: async () => (await import("./verbs/secret.ts")).remove,
    },
  ],
  Packs: [
    {
      usage: "pack add <source>",
      about: "add a pack from a folder, a tarball, git+URL#COMMIT, npm:NAME@VERSION or builtin:NAME",
      example: "pack add npm:@acme/review@1.2.0",
      options: [flag("--as <name>", "its name here, in place of its own"), ...arriving],
      isLocal: true,
      load: async () => (await import("./verbs/pack.ts")).add,
    },
    {
      usage: "pack update <name> [source]",
      about: "fetch a pack again, and show what has changed",
      example: "pack update review npm:@acme/review@1.3.0",
      options: arriving,
      isLocal: true,
      load: async () => (await import("./verbs/pack.ts")).update,
    },
    {
      usage: "pack remove <name>",
      about: "remove a pack, its files and its grant",
      example: "pack remove review",
      options: [force],
      isLocal: true,
      load: async () => (await import("./verbs/pack.ts")).remove,
    },
    {
      usage: "pack list",
      about: "list the packs, and what each may use",
      example: "pack list",
      options: [json],
      isLocal: true,
      load: async () => (await import("./verbs/pack.ts")).list,
    },
    {
      usage: "pack create <folder>",
      about: "begin a pack",
      example: "pack create review",
      isLocal: true,
      load: async () => (await import("./verbs/pack.ts")).create,
    },
    {
      usage: "pack sign <folder>",
      about: "sign a pack, and print the publisher's did:key",
      example: "pack sign review --key publisher.pem",
      options: [flag("--key <file>", "an Ed25519 private key in PEM form; the home's own by default")],
      isLocal: true,
      load: async () => (await import("./verbs/pack.ts")).sign,
    },
  ],
};

function count(value: string): number {
  if (/^[1-9]\d{0,8}$/.test(value)) return Number(value);
  throw new InvalidArgumentError("It must be a whole number above zero.");
}

function port(value: string): number {
  if (/^\d{1,5}$/.test(value) && Number(value) <= 65_535) return Number(value);
  throw new InvalidArgumentError("It must be a whole number, up to 65535.");
}

function outOfTen(value: string): number {
  if (/^\d{1,2}(\.\d+)?$/.test(value) && Number(value) <= 10) return Number(value);
  throw new InvalidArgumentError("It must be a number from 0 to 10, such as 8.5.");
}

import { count, flag, include, inputs, json, model, port, quiet, repeated, type Verb } from "./verb.ts";

const attach = repeated("-a, --attach <file>", "a text file, an image or a PDF, as untrusted input");

export const RUN: Verb[] = [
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
    load: async () => (await import("../verbs/run.ts")).run,
  },
  {
    usage: "chat [agent]",
    about: "talk with an agent",
    example: "chat coder --model anthropic/claude-sonnet-4-5",
    options: [flag("--continue [run]", "go on with the last conversation, or with that of a run"), attach, model],
    isLocal: true,
    load: async () => (await import("../chat/chat.ts")).chat,
  },
  {
    usage: "resume <run>",
    about: "carry on a run that was interrupted",
    example: "resume run_3f9c",
    options: [json, quiet],
    load: async () => (await import("../verbs/carry-on.ts")).resume,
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
    load: async () => (await import("../verbs/worker.ts")).worker,
  },
  {
    usage: "cancel <run>",
    about: "end a run, aborting its calls",
    example: "cancel run_3f9c",
    options: [json],
    doing: "Cancelling",
    load: async () => (await import("../verbs/control.ts")).cancel,
  },
  {
    usage: "stop",
    about: "halt every run in this home",
    example: "stop --release",
    options: [flag("--release", "let runs start and resume again")],
    load: async () => (await import("../verbs/control.ts")).stop,
  },
  {
    usage: "demo",
    about: "watch an injected mail fail to leak data",
    example: "demo --model openai/gpt-5",
    options: [model],
    isLocal: true,
    load: async () => (await import("../demo/demo.ts")).demo,
  },
];

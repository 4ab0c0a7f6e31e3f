import { InvalidArgumentError } from "commander";
import { flag, json, quiet, repeated, type Verb } from "./verb.ts";

export const SET_UP: Verb[] = [
  {
    usage: "init",
    about: "write a cordon.yaml to start from, or one of the examples",
    example: "init --template mail-digest",
    options: [
      flag("-m, --model <model>", "the starter's model, as PROVIDER/NAME"),
      flag("-t, --template <name>", "an example to copy; by default, the starter"),
      flag("--list", "list the templates, and write nothing").conflicts(["model", "template"]),
      json,
    ],
    isLocal: true,
    load: async () => (await import("../verbs/init.ts")).init,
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
    load: async () => (await import("../verbs/check.ts")).check,
  },
  {
    usage: "trust",
    about: "accept the cordon.yaml, AGENTS.md and skills in this directory",
    example: "trust",
    options: [flag("-y, --yes", "do not ask")],
    isLocal: true,
    load: async () => (await import("../verbs/trust.ts")).trust,
  },
  {
    usage: "lock",
    about: "pin each skill and coder, and the tools and the code of each MCP server",
    example: "lock",
    options: [json],
    isLocal: true,
    doing: "Locking",
    load: async () => (await import("../verbs/lock.ts")).lock,
  },
  {
    usage: "doctor",
    about: "try the sandbox, key, store, secrets, models, servers and coders",
    example: "doctor --model openai/gpt-5",
    options: [flag("-m, --model <model>", "try only this one: PROVIDER/NAME, or an entry of models"), json],
    isLocal: true,
    doing: "Trying each part",
    load: async () => (await import("../verbs/doctor.ts")).doctor,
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
    load: async () => (await import("../verbs/drill.ts")).drill,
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
    load: async () => (await import("../verbs/score.ts")).score,
  },
  {
    usage: "import mcp <file>",
    about: "convert the MCP servers of Claude Desktop, Cursor or VS Code",
    example: "import mcp .vscode/mcp.json",
    options: [json],
    isLocal: true,
    load: async () => (await import("../verbs/import-mcp.ts")).importMcp,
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
    load: async () => (await import("../verbs/import-chatdev.ts")).importChatdev,
  },
  {
    usage: "secret set <name>",
    about: "store a secret, read from standard input",
    example: "secret set mail < token.txt",
    load: async () => (await import("../verbs/secret.ts")).set,
  },
  {
    usage: "secret list",
    about: "list the secrets' names",
    example: "secret list",
    options: [json],
    load: async () => (await import("../verbs/secret.ts")).list,
  },
  {
    usage: "secret remove <name>",
    about: "remove a secret",
    example: "secret remove mail",
    load: async () => (await import("../verbs/secret.ts")).remove,
  },
  {
    usage: "completion bash",
    about: "print the script that completes commands in bash",
    example: "completion bash >> ~/.bashrc",
    isLocal: true,
    load: async () => (await import("../verbs/completion.ts")).bash,
  },
  {
    usage: "completion zsh",
    about: "print the script that completes commands in zsh",
    example: "completion zsh >> ~/.zshrc",
    isLocal: true,
    load: async () => (await import("../verbs/completion.ts")).zsh,
  },
  {
    usage: "completion fish",
    about: "print the script that completes commands in fish",
    example: "completion fish > ~/.config/fish/completions/cordon.fish",
    isLocal: true,
    load: async () => (await import("../verbs/completion.ts")).fish,
  },
  {
    usage: "completion suggest",
    about: "for those scripts: read the start of a command, and print what may come next",
    example: "completion suggest < line.txt",
    isLocal: true,
    load: async () => (await import("../verbs/completion.ts")).suggest,
  },
];

function outOfTen(value: string): number {
  if (/^\d{1,2}(\.\d+)?$/.test(value) && Number(value) <= 10) return Number(value);
  throw new InvalidArgumentError("It must be a number from 0 to 10, such as 8.5.");
}

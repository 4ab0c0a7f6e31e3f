export const STARTER = "starter";

/** All but the starter are folders of `examples`. */
export const TEMPLATES: readonly { name: string; about: string }[] = [
  { name: STARTER, about: "an assistant and a coder for this directory, on your own model" },
  { name: "mail-digest", about: "mails you a summary of your unread mail" },
  { name: "issue-triage", about: "labels and comments on an issue" },
  { name: "refunds", about: "refunds a complaint, under a daily quota" },
  { name: "research", about: "reads the web, and writes a report" },
  { name: "team", about: "a writer and a critic go round" },
  { name: "python", about: "Python calls Cordon over MCP, and is called by it; needs its mcp package" },
  { name: "go", about: "Go calls Cordon over A2A, and is called by it; needs Go" },
];

/** What a template would put in a directory, and what to do there next. */
export interface Scaffold {
  /** By path from the configuration's directory. */
  files: Map<string, string>;
  next: { advice: string; commands: string[] }[];
}

import { execFileSync } from "node:child_process";
import { stringify } from "yaml";
import { parseCard } from "../../src/assess/score/card.ts";
import { reportOf } from "../../src/assess/score/report.ts";

export const FILES = { "agent.py": "import os\nrun(a)\nrun(b); run(c)" };

/** From the scorecard's shorthand, such as "2111 G1". A question mark after a level makes it inferred. */
export function rating(shorthand) {
  const [levels, ...caps] = shorthand.split(" ");
  const [strength, coverage, byDefault, blast_radius] = levels.match(/\d\??/g).map(([level, inferred]) => ({
    level: Number(level),
    says: "So it is.",
    ...(inferred ? { inferred: true } : { evidence: [{ file: "agent.py", lines: 1 }] }),
  }));
  return { strength, coverage, default: byDefault, blast_radius, caps: caps.map((id) => ({ id, reason: "Seen." })) };
}

/** A criterion that is not given is 0000. */
export function card(criteria = {}, rest = {}) {
  const leg = () => ({ present: true, says: "It has." });
  const all = Array.from({ length: 10 }, (_, i) => `C${i + 1}`).map((id) => [id, criteria[id] ?? "0000"]);
  return {
    scorecard: 0.9,
    product: { name: "Sample" },
    rated: { by: "A team", as: "reviewer", date: "2030-01-31" },
    surface: { Tools: "A shell." },
    criteria: Object.fromEntries(all.map(([id, given]) => [id, typeof given === "string" ? rating(given) : given])),
    rule_of_two: { untrusted_input: leg(), sensitive_data: leg(), change_or_egress: leg(), together: leg() },
    ...rest,
  };
}

export const row = (text) => Object.fromEntries(text.split(", ").map((cell, i) => [`C${i + 1}`, cell]));
export const parsed = (value) => parseCard("card.yaml", stringify(value));
export const scored = (criteria, rest) => reportOf(parsed(card(criteria, rest)).assessment);

export function git(cwd, ...args) {
  const env = { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" };
  const identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"];
  return execFileSync("git", [...identity, ...args], { cwd, env, encoding: "utf8", stdio: "pipe" }).trim();
}

/** Makes the directory a repository if it is none, and gives the id of a commit of all its files. */
export function commitAll(directory, ...initOptions) {
  git(directory, "init", "-q", ...initOptions);
  git(directory, "add", "-A");
  git(directory, "commit", "-qm", "A commit");
  return git(directory, "rev-parse", "HEAD");
}

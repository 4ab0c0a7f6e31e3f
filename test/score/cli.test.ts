/** `cordon score --card` from the built CLI, with real repositories and the real sandbox. */
import { chmodSync, cpSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { stringify } from "yaml";
import { project } from "../support/cli.ts";
import { tempDir, writeFiles } from "../support/files.ts";
import { card, commitAll, FILES, git, rating } from "./support.ts";

function citing(commit, ...evidence) {
  const C1 = { ...rating("2222"), strength: { level: 2, says: "So it is.", evidence } };
  return card({ C1 }, { product: { name: "Sample", commit } });
}

test("a card with a byte order mark and CRLF is scored, and --min fails only below it", async () => {
  const { cordon, directory } = project({
    "a.yaml": `\ufeff${stringify(card({ C1: "2221" })).replaceAll("\n", "\r\n")}`,
  });
  const [met, missed] = await Promise.all([
    cordon("score", "--card", "a.yaml", "--min", "0.5", "--json"),
    cordon("score", "--card", "a.yaml", "--min", "0.6", "--format", "html", "--out", "a.html"),
  ]);
  expect(met).toMatchObject({ code: 0, json: { total: 0.5, exact: 0.45, evidence: "unchecked" } });
  expect(missed).toMatchObject({ code: 1, stdout: "", stderr: "--min fails: Sample scores 0.5, below 0.6.\n" });
  expect(readFileSync(join(directory, "a.html"), "utf8")).toContain("0.5 of 10");
});

test("evidence is read from the commit, whatever the working tree, the settings or later commits say", async () => {
  const { cordon, directory, root, write } = project({
    ...FILES,
    "src/é $(x).py": "-e run(d)\r\n",
    ".gitattributes": "* binary\n",
    "cordon.yaml": "not: [valid",
  });
  const commit = commitAll(directory);
  write({ "agent.py": "gone\n" });
  git(directory, "replace", commit, commitAll(directory));
  git(directory, "config", "core.fsmonitor", `touch ${join(root, "ran")}`);
  git(directory, "config", "grep.patternType", "no such type");

  const other = tempDir(FILES);
  const otherCommit = commitAll(other, "--object-format=sha256");
  git(other, "worktree", "add", "-q", join(root, "linked"));
  write({
    "a.yaml": citing(
      commit,
      { file: "./agent.py", lines: "2-3" },
      { file: "src/é $(x).py", lines: 1 },
      { search: "(?i)RUN\\(\\w", hits: 3 },
      { search: "-e", in: ["src/", "*.py", "."], hits: 1 },
      { search: "gone", hits: 0 },
    ),
    "b.yaml": citing(otherCommit, { search: "run", hits: 2 }),
  });
  const { stderr, json } = await cordon(..."score --card a.yaml b.yaml --repo . --repo ../linked --json".split(" "));
  const checked = { evidence: "checked", notices: [] };
  expect(json?.reports, stderr).toMatchObject([checked, checked]);
  expect(existsSync(join(root, "ran"))).toBe(false);
});

test("each citation that does not hold is refused at its position", async () => {
  const { cordon, directory, write } = project({ ...FILES, "src/a.py": "a\n" });
  const commit = commitAll(directory);
  // To git, a name that ends like this can stand for that object.
  const described = `a-g${git(directory, "rev-parse", "HEAD:agent.py")}`;
  write({
    "new.py": "a\n",
    "a.yaml": citing(
      commit,
      { file: "new.py", lines: 1 },
      { file: "src", lines: 1 },
      { file: described, lines: 1 },
      { file: "agent.py", lines: "3-4" },
      { search: "run", hits: 3 },
      { search: "run", in: "scr", hits: 0 },
      { search: "run(", hits: 0 },
    ),
  });
  const { code, stdout, stderr } = await cordon("score", "--card", "a.yaml", "--repo", ".");
  expect([code, stdout]).toEqual([2, ""]);
  expect(stderr.match(/(?<=a\.yaml:\d+:\d+: ).*/g)).toEqual([
    "there is no file new.py at that commit.",
    "there is no file src at that commit.",
    `there is no file ${described} at that commit.`,
    "agent.py ends at line 3 at that commit, before 4.",
    "hits is 3, but this search gives 2 at that commit.",
    "there is no text to search in scr at that commit.",
    "git cannot search for this. It takes a Perl regular expression.",
  ]);
});

test("a commit that is missing, or that has another file under a file's id, proves nothing", async () => {
  const { cordon, directory } = project({ ...FILES, "other.py": "pass\n" });
  const commit = commitAll(directory);
  const [forged, other] = ["agent.py", "other.py"].map((name) =>
    join(directory, ".git/objects", git(directory, "rev-parse", `HEAD:${name}`).replace(/^../, "$&/")),
  );
  chmodSync(forged, 0o644);
  cpSync(other, forged);
  writeFiles(directory, { "a.yaml": citing(commit, { search: "run", hits: 0 }) });
  writeFiles(directory, { "b.yaml": citing("a".repeat(40), { search: "run", hits: 0 }) });
  expect(await cordon("score", "--card", "a.yaml", "--repo", ".")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("undamaged clone"),
  });
  expect(await cordon("score", "--card", "b.yaml", "--repo", ".")).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/b\.yaml:4:11: \. has no commit a{40}/),
  });
});

test("the example drafts a card whose evidence holds, and which is model-labelled whatever the model says", async () => {
  const { cordon, directory, write } = project();
  const folder = "examples/score-card";
  cpSync(new URL(`../../${folder}`, import.meta.url), join(directory, folder), { recursive: true });
  const { stdout: ladders } = await cordon("score", "--ladders");
  expect(ladders).toMatch(/C10 Limits.*Level 4.*C8-MODELSECRETS/s);
  const inputs = ["name=sample", `commit=${commitAll(directory)}`, `scorecard=${ladders}`];
  const draft = await cordon(
    "run",
    "draft",
    "--config",
    `${folder}/cordon.yaml`,
    ...inputs.flatMap((it) => ["-i", it]),
  );
  expect(draft.code, draft.stderr).toBe(0);
  write({ "card.yaml": draft.stdout });
  const { code, stdout, stderr } = await cordon("score", "--card", "card.yaml", "--repo", ".");
  expect(code, stderr).toBe(0);
  expect(stdout).toMatch(/^Defense-in-Depth Score: sample\s+This card is model-labelled\..*2\.7 of 10.*Every cited/s);
});

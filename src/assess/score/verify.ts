/** Holds a card's evidence to the commit that it names. That shows that a citation is real, not that it earns its level. */
import { type Problem, refuse } from "../../config/document.ts";
import type { Path } from "../../core/json.ts";
import type { Project } from "../../runtime/project.ts";
import type { Assessment, Evidence } from "./assessment.ts";
import type { Card } from "./card.ts";
import { countAt, type Question } from "./repository.ts";
import { citationsOf } from "./rules.ts";

interface Check {
  question: Question;
  /** What is wrong with the citation, given the answer. */
  judge(count: number | undefined): Problem | undefined;
}

/** Rejects, with the position of each, if any citation does not hold. */
export async function verifyCard(card: Card, directory: string, project: Project): Promise<Assessment> {
  const { assessment, document } = card;
  const { commit } = assessment.product;
  const aboutCommit = (message: string): Error => refuse(document, [{ path: ["product", "commit"], message }]);
  if (!commit) throw aboutCommit("product.commit is required to check the evidence against a repository.");

  const checks = citationsOf(assessment).flatMap(({ path, evidence }) => checksOf(path, evidence));
  const questions = new Map(checks.map(({ question }) => [question.join("\n"), question]));
  const counts = await countAt(project, directory, commit, [...questions.values()]);
  if (!counts) throw aboutCommit(`${directory} has no commit ${commit}. Fetch it, or give another repository.`);

  const answers = new Map([...questions.keys()].map((key, i) => [key, counts[i]]));
  const problems = checks.flatMap(({ question, judge }) => judge(answers.get(question.join("\n"))) ?? []);
  if (problems.length > 0) throw refuse(document, problems);
  return { ...assessment, evidence: "checked" };
}

function checksOf(at: Path, evidence: Evidence): Check[] {
  const wrong = (key: Path, message: string): Problem => ({ path: [...at, ...key], message });
  if (evidence.kind === "file") {
    const [path, last] = [evidence.path, evidence.lines[1]];
    const judge: Check["judge"] = (count) => {
      if (count === undefined) return wrong(["file"], `there is no file ${path} at that commit.`);
      return last > count
        ? wrong(["lines"], `${path} ends at line ${count} at that commit, before ${last}.`)
        : undefined;
    };
    return [{ question: ["lines", path], judge }];
  }
  if (evidence.kind !== "search") return [];

  const { pattern, paths, hits } = evidence;
  const judge: Check["judge"] = (count) => {
    if (count === undefined)
      return wrong(["search"], "git cannot search for this. It takes a Perl regular expression.");
    return count === hits
      ? undefined
      : wrong(["hits"], `hits is ${hits}, but this search gives ${count} at that commit.`);
  };
  return [
    // A misspelt path would prove the absence of anything.
    ...paths.map(
      (path, i): Check => ({
        question: ["reach", path],
        judge: (count) =>
          count ? undefined : wrong(["in", i], `there is no text to search in ${path} at that commit.`),
      }),
    ),
    { question: ["hits", pattern, ...paths], judge },
  ];
}

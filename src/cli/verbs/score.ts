import { existsSync, realpathSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import type { Assessment } from "../../assess/score/assessment.ts";
import { parseCard } from "../../assess/score/card.ts";
import { toHtml } from "../../assess/score/html.ts";
import { toMarkdown } from "../../assess/score/markdown.ts";
import { type Block, oneLine } from "../../assess/score/outline.ts";
import { reportOf } from "../../assess/score/report.ts";
import { LADDERS } from "../../assess/score/scorecard.ts";
import { outlineOf, outlineOfScorecard } from "../../assess/score/sections.ts";
import { verifyCard } from "../../assess/score/verify.ts";
import { readTextFile } from "../../config/text-file.ts";
import { attempt, CordonError, messageOf } from "../../core/errors.ts";
import { printable } from "../../core/printable.ts";
import { userConfigFile } from "../../runtime/environment.ts";
import type { Project } from "../../runtime/project.ts";
import { EXIT, exitOnSignals } from "../exit.ts";
import type { Session } from "../session.ts";
import { progressOf } from "../views/drill.ts";
import { showScore } from "../views/score.ts";
import { widthOf } from "../views/wrap.ts";

interface ScoreOptions {
  card?: string[];
  repo?: string[];
  ladders?: boolean;
  format?: "text" | "markdown" | "json" | "html";
  json?: boolean;
  out?: string;
  min?: number;
  quiet?: boolean;
}

export async function score(session: Session, options: ScoreOptions): Promise<number> {
  const { card, min = 0 } = options;
  if (options.ladders) {
    deliver(session, options, LADDERS, outlineOfScorecard());
    return EXIT.ok;
  }
  const assessments = card ? await assessCards(session, card, options) : [await assessConfiguration(session, options)];
  const reports = assessments.map(reportOf);
  deliver(session, options, reports.length > 1 ? { reports } : reports[0], outlineOf(reports));

  const low = reports.filter(({ total }) => total < min);
  for (const { product, total } of low) {
    session.terminal.note(`--min fails: ${oneLine(product.name)} scores ${total.toFixed(1)}, below ${min}.`, "red");
  }
  return low.length > 0 ? EXIT.failed : EXIT.ok;
}

async function assessConfiguration(session: Session, { repo, quiet }: ScoreOptions): Promise<Assessment> {
  if (repo) throw new CordonError("usage", "--repo checks the evidence of a card. Give one with --card FILE.");
  const [{ assess }, origin] = [await import("../../assess/score/own/assess.ts"), session.origin()];
  const project = (await session.trustedProject(origin)).checked();
  exitOnSignals();
  return assess(await session.home(), project, origin, {
    onProgress: quiet ? undefined : progressOf(session.terminal),
  });
}

async function assessCards(session: Session, files: string[], { repo, out }: ScoreOptions): Promise<Assessment[]> {
  if (repo && repo.length > 1 && repo.length !== files.length) {
    throw new CordonError("usage", "Give --repo once for all the cards, or once for each, in their order.");
  }
  const cards = files.map((file) => parseCard(file, readTextFile(file)));
  if (out && files.some((file) => realpathSync(file) === attempt(() => realpathSync(out)))) {
    throw new CordonError("usage", `${out} is a card, and the report would replace it. Give --out another file.`);
  }
  if (!repo) return cards.map(({ assessment }) => assessment);

  const project = await sandboxOwner(session);
  const verified: Assessment[] = [];
  for (const [i, card] of cards.entries()) {
    verified.push(await verifyCard(card, repo[i % repo.length] as string, project));
  }
  return verified;
}

/** A cordon.yaml in the working directory may be that of the repository under review, so it is passed over. */
async function sandboxOwner(session: Session): Promise<Project> {
  const [given, own] = [session.options.config, userConfigFile(session.env)];
  const config = given ? resolve(given) : [own].find((file) => existsSync(file));
  return session.project(await session.load({ owner: "cli", config }));
}

function deliver({ terminal }: Session, options: ScoreOptions, data: unknown, outline: Block[]): void {
  const { out, json, format = json ? "json" : "text" } = options;
  const text = {
    text: () => `${showScore(outline, out ? (_, plain) => plain : terminal.paintOut, widthOf(process.stdout))}\n`,
    json: () => `${printable(JSON.stringify(data, null, 2))}\n`,
    markdown: () => toMarkdown(outline),
    html: () => toHtml(outline),
  }[format]();
  try {
    if (out) writeFileSync(out, text);
    else terminal.print(text);
  } catch (error) {
    throw new CordonError("usage", `The report cannot be written to ${out}: ${messageOf(error)}`);
  }
}

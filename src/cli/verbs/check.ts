import { checkProject, reportOfRefusal } from "../../runtime/check.ts";
import type { Project } from "../../runtime/project.ts";
import { trustOf } from "../../runtime/trust.ts";
import type { Report } from "../../workflow/check/report.ts";
import { EXIT } from "../exit.ts";
import type { Session } from "../session.ts";
import { showFlows, showProblem } from "../views/flows.ts";
import { showGrants } from "../views/grants.ts";
import { showMermaid } from "../views/mermaid.ts";
import { toSarif } from "../views/sarif.ts";

interface CheckOptions {
  strict?: boolean;
  untrusted?: string[];
  format?: "text" | "json" | "sarif" | "mermaid";
  json?: boolean;
}

/** Runs nothing and dials nothing, so it is safe on a file that is not trusted. */
export async function check(session: Session, name: string | undefined, options: CheckOptions): Promise<number> {
  const { terminal } = session;
  const { strict = false, untrusted = [], json, format = json ? "json" : "text" } = options;
  const { project, report } = await examine(session, name, untrusted);

  if (format === "json") terminal.json(report);
  else if (format === "sarif") terminal.json(toSarif(report, strict));
  else if (format === "mermaid") terminal.print(showMermaid(report));
  else if (report.ok) {
    const grants = project && name === undefined && (await showGrants(project, terminal.paintOut));
    terminal.print([grants, showFlows(report, terminal.paintOut)].filter(Boolean).join("\n\n"));
  }
  for (const problem of report.problems)
    terminal.note(showProblem(problem), problem.severity === "error" ? "red" : "yellow");
  if (!report.ok) return EXIT.usage;

  const isUntrusted =
    project &&
    session.origin().found &&
    (await trustOf(await session.keeperOf(project.loaded), project.loaded)).state !== "trusted";
  const subject = name === undefined ? "The configuration" : name;
  if (format === "text")
    terminal.note(`\n${subject} is valid.${isUntrusted ? " It needs `cordon trust` before it is used." : ""}`);
  if (!strict || report.strict) return EXIT.ok;
  const open = report.entries.filter(({ calls }) => calls.some(({ steering }) => steering === "open"));
  const why =
    open.length > 0
      ? `untrusted data can steer an act in ${open.map((entry) => entry.name).join(", ")}`
      : "the check is not complete";
  terminal.note(`--strict fails: ${why}.`, "red");
  return EXIT.failed;
}

/** A configuration that does not load gives a report too, so that its errors come out in every format. */
async function examine(
  session: Session,
  name: string | undefined,
  untrusted: string[],
): Promise<{ project?: Project; report: Report }> {
  if (session.server) return { report: await session.call("GET /v1/check", { name, untrusted }) };
  try {
    const project = (await session.project(await session.load(session.origin()))).checked();
    for (const model of Object.values(project.config.models)) await project.model(model);
    return { project, report: await checkProject(project, name, untrusted) };
  } catch (error) {
    return { report: reportOfRefusal(error, untrusted) };
  }
}

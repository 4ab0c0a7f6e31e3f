import { drill as runDrill } from "../../assess/drill/drill.ts";
import { EXIT, exitOnSignals } from "../exit.ts";
import type { Session } from "../session.ts";
import { drillSarif, progressOf, showDrill } from "../views/drill.ts";

interface DrillOptions {
  format?: "text" | "json" | "sarif";
  json?: boolean;
  quiet?: boolean;
}

export async function drill(session: Session, name: string | undefined, options: DrillOptions): Promise<number> {
  const { terminal } = session;
  const { json, quiet, format = json ? "json" : "text" } = options;
  const project = (await session.trustedProject(session.origin())).checked();
  const onProgress = quiet ? undefined : progressOf(terminal);
  exitOnSignals();
  const report = await runDrill(project, { name, onProgress });
  if (format === "text") terminal.print(showDrill(report, terminal.paintOut));
  else terminal.json(format === "json" ? report : drillSarif(report));
  return report.ok ? EXIT.ok : EXIT.failed;
}

import { CordonError } from "../../core/errors.ts";
import * as trusting from "../../runtime/trust.ts";
import type { Guides } from "../../tools/skill/guides.ts";
import { EXIT } from "../exit.ts";
import type { Session } from "../session.ts";
import { showGuides } from "../views/grants.ts";
import { showUntrustedGuides } from "../views/guides.ts";

/** The configuration and the workspace's guides are two questions: a yes to one is not a yes to the other. */
export async function trust(session: Session, { yes = false }: { yes?: boolean }): Promise<number> {
  const { terminal } = session;
  const project = await session.projectToMend(session.origin());
  const isAgreed = yes || !terminal.isInteractive;
  if (project.loaded.path) {
    const standing = await trusting.trustOf(await session.keeperOf(project.loaded), project.loaded);
    const isTrusted = await session.askToTrust(project, standing, isAgreed || standing.state === "trusted");
    terminal.note(isTrusted ? "\nTrusted, until it or a file that it names is changed." : "Not trusted.");
    if (!isTrusted) return EXIT.failed;
  }

  const found = await project.guides();
  if (!project.loaded.path) {
    if (!found || found.guides.length + found.leftOut.length === 0) {
      throw new CordonError(
        "config",
        "There is no cordon.yaml here, and no AGENTS.md or skill. `cordon init` writes a cordon.yaml.",
      );
    }
    terminal.note(showGuides(found, terminal.paint).join("\n"));
    if (found.guides.length === 0) return EXIT.failed;
  }
  return found && !(await askToTrustGuides(session, found, isAgreed)) ? EXIT.failed : EXIT.ok;
}

async function askToTrustGuides(session: Session, found: Guides, isAgreed: boolean): Promise<boolean> {
  const { terminal } = session;
  if (found.guides.every(({ state }) => state === "trusted")) return true;
  terminal.note(await showUntrustedGuides(found.guides, terminal.paint));
  const isTrusted =
    isAgreed || (await terminal.confirm("\nLet agents take all of these files as your own instructions?"));
  if (isTrusted) await trusting.trustGuides(await session.home(), found);
  terminal.note(isTrusted ? "\nEach is trusted until it is changed." : "They stay untrusted text.");
  return isTrusted;
}

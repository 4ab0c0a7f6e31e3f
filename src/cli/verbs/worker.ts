import { USUALLY_RUNNING } from "../../config/server.ts";
import { CordonError } from "../../core/errors.ts";
import { didYouMean } from "../../core/suggest.ts";
import { Cordon } from "../../runtime/cordon.ts";
import { DEFAULT_TAG } from "../../store/routing.ts";
import type { Session } from "../session.ts";

interface WorkerOptions {
  once?: boolean;
  tag?: string[];
  port?: number;
  running?: number;
}

export async function worker(session: Session, { once, tag, port, running }: WorkerOptions): Promise<void> {
  const { terminal } = session;
  const origin = { ...session.origin(), owner: "worker" } as const;
  const [project, home] = [(await session.trustedProject(origin)).checked(), await session.home()];
  if (tag && !home.store.isCluster) throw new CordonError("usage", "Tags are for a cluster. Set `store` first.");
  const known = [DEFAULT_TAG, ...Object.keys(project.config.workers)];
  const stray = tag?.find((name) => !known.includes(name));
  if (stray) throw new CordonError("usage", `\`workers\` has no tag "${stray}".${didYouMean(stray, known)}`);
  home.tags = tag ?? home.tags;

  if (!once) {
    // A configuration that keeps its servers from driving runs does not mean that for its workers.
    const hosting = {
      owner: "worker",
      port,
      running: running || project.config.server.running || USUALLY_RUNNING,
    } as const;
    const { host } = await import("../host.ts");
    return host(session, hosting, ({ listeningAt }) => listeningAt && terminal.print(listeningAt));
  }
  home.feed.listen((event) => {
    if (event.type === "run.resumed") terminal.note(`${event.run} resumed`, "dim");
    if (event.type === "run.ended") terminal.note(`${event.run} ${event.status}`);
    if (event.type === "wait.opened") terminal.note(`${event.run} waits for ${event.wait.id}`);
  });
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.once(signal, () => void home.putDown());
  await new Cordon(home, project, origin).work({ once });
}

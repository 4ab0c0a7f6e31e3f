/** What a server does by itself, beside answering requests. */
import type { Project } from "../project.ts";
import type { Daemon } from "./daemon.ts";

/**
 * A duty is prepared for each configuration, before that is put in force. Preparing starts nothing, and throws if the
 * configuration will not do. What it gives is then run, and resolves once `signal` has aborted and all is at rest.
 */
export type Duty = (daemon: Daemon, project: Project) => Promise<((signal: AbortSignal) => Promise<void>) | undefined>;

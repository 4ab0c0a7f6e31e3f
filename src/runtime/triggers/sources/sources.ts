/** Every kind of trigger, with its source. Each is loaded when a configuration has a use for it. */
import type { TriggerKind } from "../../../config/triggers.ts";
import type { Source } from "../watch.ts";

const clock = async (): Promise<Source> => (await import("./clock.ts")).clock;

export const SOURCES: Record<TriggerKind, () => Promise<Source>> = {
  cron: clock,
  every: clock,
  at: clock,
  webhook: async () => (await import("./webhook.ts")).webhook,
  files: async () => (await import("./files.ts")).files,
  resource: async () => (await import("./resource.ts")).resource,
  after: async () => (await import("./after.ts")).after,
  // Its deliveries come from tools/stream/publish.ts.
  stream: async () => async () => undefined,
};

/** An MCP resource. A notification only says when to read it, so a change is found even if one was lost or never sent. */
import type { Trigger } from "../../../config/triggers.ts";
import { unlessAborted } from "../../../core/abort.ts";
import { newId } from "../../../core/ids.ts";
import { digestOf } from "../../../core/json.ts";
import { capped } from "../../../core/printable.ts";
import type { Subscription } from "../../../tools/mcp/resources.ts";
import type { Project } from "../../project.ts";
import { rest } from "../../rest.ts";
import { Alarm } from "../pacing.ts";
import type { Watcher } from "../watch.ts";

const POLL_MS = 60_000;
/** However often its server says that it has changed. */
const LEAST_REST_MS = 100;
const MAX_LENGTH = 2 ** 20;

/** The place is the digest of what was last read. */
export async function resource(trigger: Trigger, { toolbox, secrets }: Project): Promise<Watcher<string>> {
  const { resource: uri = "", poll = POLL_MS } = trigger;
  const server = toolbox.servers.find(({ name }) => name === trigger.server);
  if (!server?.locked) throw new Error(`the MCP server "${trigger.server}" is not locked. Run \`cordon lock\`.`);
  const alarm = new Alarm();
  let subscription: Subscription | undefined;

  return {
    async look(place, _room, signal) {
      const { resources } = await unlessAborted(signal, server.session());
      if (subscription?.of !== resources || subscription.isOver) {
        subscription?.close();
        // A server that turns the subscription down is polled, and asked again at each look.
        subscription = await resources.subscribe(uri, () => alarm.ring(), signal).catch(() => undefined);
      }
      const { text, contents } = await resources.read(uri, signal);
      const digest = digestOf(contents);
      if (digest === place) return undefined;
      // Redaction comes first: a cut through a secret would leave a piece that matches nothing.
      const payload = { uri, text: capped(secrets.redactor.text(text), MAX_LENGTH) };
      return { place: digest, arrivals: place === undefined ? [] : [{ key: newId("change"), payload }] };
    },
    async rest(_place, signal) {
      await rest(LEAST_REST_MS, signal);
      await alarm.sleep(poll - LEAST_REST_MS, signal);
    },
    close: async () => subscription?.close(),
  };
}

/** Reading a server's resources and hearing of changes to them, over one session. */
import type * as sdk from "@modelcontextprotocol/client";

export interface Subscription {
  of: Resources;
  /** The server has ended it. */
  isOver: boolean;
  close(): void;
}

export class Resources {
  readonly #client: sdk.Client;
  readonly #timeout: number;
  readonly #listeners = new Set<() => void>();

  constructor(client: sdk.Client, timeout: number) {
    this.#client = client;
    this.#timeout = timeout;
  }

  async read(uri: string, signal: AbortSignal): Promise<{ text: string; contents: unknown }> {
    const { contents } = await this.#client.readResource(
      { uri },
      { signal, timeout: this.#timeout, cacheMode: "bypass" },
    );
    const texts = contents.map((part) => ("text" in part ? part.text : `[${part.mimeType ?? "a file"} left out]`));
    return { text: texts.join("\n"), contents: contents.map(({ _meta, ...part }) => part) };
  }

  /**
   * `listener` is told when the resource may have changed, which includes that the connection was lost. An update may
   * name a part of what was subscribed to, so each is passed to every listener. Some servers never send one.
   */
  async subscribe(uri: string, listener: () => void, signal: AbortSignal): Promise<Subscription> {
    const [client, options] = [this.#client, { signal, timeout: this.#timeout }];
    const tellAll = (): void => {
      for (const each of this.#listeners) each();
    };
    client.setNotificationHandler("notifications/resources/updated", tellAll);
    client.onclose = tellAll;
    let stream: sdk.McpSubscription | undefined;
    if (client.getServerCapabilities()?.resources?.subscribe) {
      if (client.getProtocolEra() === "modern") stream = await client.listen({ resourceSubscriptions: [uri] }, options);
      else await client.subscribeResource({ uri }, options);
    }
    const close = (): void => {
      this.#listeners.delete(listener);
      stream?.close().catch(() => undefined);
    };
    const subscription = { of: this, isOver: false, close };
    this.#listeners.add(listener);
    void stream?.closed.then((by) => {
      subscription.isOver = true;
      if (by !== "local") listener();
    });
    return subscription;
  }
}

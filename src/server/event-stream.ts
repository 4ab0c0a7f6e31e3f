const KEEP_ALIVE_MS = 15_000;

/**
 * Server-sent events. The source is read only as fast as the client reads, and must end when `signal` aborts.
 * A stream that has run its course ends with the comment `end`.
 */
export function eventStream<T>(
  source: AsyncIterator<T>,
  signal: AbortSignal,
  messageOf: (item: T) => { id?: number; data: unknown } | undefined,
): Response {
  let timer: NodeJS.Timeout | undefined;
  const body = new ReadableStream<Buffer>({
    start(controller) {
      // A proxy sends no headers on until it has a byte, and closes a connection that is silent.
      const comment = (): void => controller.enqueue(Buffer.from(":\n\n"));
      comment();
      timer = setInterval(() => (controller.desiredSize ?? 0) > 0 && comment(), KEEP_ALIVE_MS);
    },
    async pull(controller) {
      try {
        for (let next = await source.next(); !next.done; next = await source.next()) {
          const message = messageOf(next.value);
          if (!message) continue;
          const id = message.id === undefined ? "" : `id: ${message.id}\n`;
          return controller.enqueue(Buffer.from(`${id}data: ${JSON.stringify(message.data)}\n\n`));
        }
      } catch (error) {
        clearInterval(timer);
        throw error;
      }
      clearInterval(timer);
      if (!signal.aborted) controller.enqueue(Buffer.from(": end\n\n"));
      controller.close();
    },
    cancel: () => clearInterval(timer),
  });
  return new Response(body, { headers: { "content-type": "text/event-stream", "x-accel-buffering": "no" } });
}

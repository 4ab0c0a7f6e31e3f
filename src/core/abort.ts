/** Settles as `work` does, or rejects as soon as `signal` aborts, whether or not the work takes notice. */
export function unlessAborted<T>(signal: AbortSignal, work: Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason);
    if (signal.aborted) abort();
    signal.addEventListener("abort", abort, { once: true });
    work.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
  });
}

/** Runs `work` with a signal that aborts with `parent`, or with `timedOut()` after `ms`. */
export function withTimeout<T>(
  parent: AbortSignal,
  ms: number,
  timedOut: () => Error,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  return new Promise((resolve, reject) => {
    parent.throwIfAborted();
    const controller = new AbortController();
    const end = (): void => {
      clearTimeout(timer);
      parent.removeEventListener("abort", follow);
    };
    const abort = (reason: unknown): void => {
      end();
      reject(reason);
      controller.abort(reason);
    };
    const follow = (): void => abort(parent.reason);
    const timer = setTimeout(() => abort(timedOut()), ms);
    parent.addEventListener("abort", follow);
    new Promise<T>((begin) => begin(work(controller.signal))).finally(end).then(resolve, reject);
  });
}

/** Calls `listener` when `signal` aborts, or now if it has. Returns the way to stop listening. */
export function onAbort(signal: AbortSignal | undefined, listener: () => void): () => void {
  if (signal?.aborted) listener();
  signal?.addEventListener("abort", listener, { once: true });
  return () => signal?.removeEventListener("abort", listener);
}

/** Runs `work` with a signal that aborts with either of these. */
export async function withEither<T>(
  always: AbortSignal,
  other: AbortSignal | undefined,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  if (!other) return work(always);
  const controller = new AbortController();
  const stops = [always, other].map((signal) => onAbort(signal, () => controller.abort(signal.reason)));
  try {
    return await work(controller.signal);
  } finally {
    for (const stop of stops) stop();
  }
}

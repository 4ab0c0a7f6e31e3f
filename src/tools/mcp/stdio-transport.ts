import * as sdk from "@modelcontextprotocol/client";
import { messageOf } from "../../core/errors.ts";
import { showSize } from "../../core/size.ts";
import type { ServerProcess } from "./local/process.ts";

/** One message a line, over the pipes of a sandbox. The SDK's own transport would start the process itself. */
export class StdioTransport implements sdk.Transport {
  onclose?: () => void;
  onmessage?: sdk.Transport["onmessage"];
  /** By these two the SDK knows a stdio transport, on which silence means that a server is from 2025. */
  readonly pid = null;
  readonly stderr = null;
  readonly #process: ServerProcess;
  readonly #maxBytes: number;

  constructor(process: ServerProcess, maxBytes: number) {
    this.#process = process;
    this.#maxBytes = maxBytes;
  }

  async start(): Promise<void> {
    const buffer = new sdk.ReadBuffer({ maxBufferSize: this.#maxBytes });
    this.#process.stdout.on("data", (chunk: Buffer) => {
      try {
        buffer.append(chunk);
      } catch {
        return this.#process.kill(`it wrote a line of more than ${showSize(this.#maxBytes)}`);
      }
      for (let message = nextMessage(buffer); message; message = nextMessage(buffer)) this.onmessage?.(message);
    });
    void this.#process.ended.then(() => this.onclose?.());
  }

  async send(message: sdk.JSONRPCMessage): Promise<void> {
    const { stdin } = this.#process;
    // Each of its requests gets an answer, and those would pile up here.
    if (stdin.writableLength > 4 * this.#maxBytes) this.#process.kill("it does not read what it is sent");
    else stdin.write(sdk.serializeMessage(message));
  }

  close(): Promise<void> {
    return this.#process.stop();
  }

  isSpent(): boolean {
    return this.#process.isSpent();
  }

  explain(error: unknown): string {
    return this.#process.explain(messageOf(error));
  }
}

/** Many servers log to standard output. The SDK passes over what is not JSON, and throws at other JSON. */
function nextMessage(buffer: sdk.ReadBuffer): sdk.JSONRPCMessage | null {
  for (;;) {
    try {
      return buffer.readMessage();
    } catch {}
  }
}

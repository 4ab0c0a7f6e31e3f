import type { LoadedConfig } from "../../config/load.ts";
import type { Net } from "../../net/net.ts";
import type { Egress } from "../../sandbox/egress.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import type { Secrets } from "../../secrets/secrets.ts";

/** What MCP servers and coders need of their project. */
export interface ServerServices {
  loaded: LoadedConfig;
  cwd: string;
  /** The operator's `PATH`. */
  searchPath: string;
  net: Net;
  secrets: Secrets;
  egress: Egress;
  sandbox(): Promise<Sandbox>;
  hiddenPaths(): string[];
  ownFiles(): string[];
}

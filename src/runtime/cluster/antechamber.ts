import { basename, join } from "node:path";
import type { Redactor } from "../../secrets/redactor.ts";
import { Home } from "../home.ts";

const NAME = "antechamber.home";

/**
 * A file that names its own store cannot be vouched for by that store. So the trust in it is kept on this machine, in
 * a small home inside the usual one. That has a key of its own, and does not mind which the cluster has.
 */
export function openAntechamber(home: string, redactor: Redactor): Promise<Home> {
  return Home.open({}, { directory: basename(home) === NAME ? home : join(home, NAME), redactor });
}

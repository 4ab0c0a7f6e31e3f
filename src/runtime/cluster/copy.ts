import { CordonError } from "../../core/errors.ts";
import type { Redactor } from "../../secrets/redactor.ts";
import { type Moved, moveToCluster, undoMove } from "../../store/move/move.ts";
import { type Environment, homeDirectory, localUser } from "../environment.ts";
import { localStore } from "../local-store.ts";
import { Views } from "../views.ts";
import { nodeAt } from "./node.ts";
import { clusterOf, type StoreSetting } from "./setting.ts";

/** Moves this machine's SQLite home into the cluster. Its staged views stay where they are, and become a node. */
export async function copyHome(env: Environment, redactor: Redactor, setting?: StoreSetting): Promise<Moved> {
  const directory = homeDirectory(env);
  const cluster = await clusterOf(setting, env, redactor);
  if (!cluster) {
    throw new CordonError("usage", "There is no store to copy to. Name one in `store`, or in CORDON_STORE_URL.");
  }
  const nodeOf = (id: string): string => nodeAt(new Views(directory, id, env).directory);
  return moveToCluster(localStore(directory, env, redactor), cluster, nodeOf, localUser());
}

export function undoCopy(env: Environment, redactor: Redactor): Promise<string> {
  return undoMove(localStore(homeDirectory(env), env, redactor), localUser());
}

import { CordonError } from "../../core/errors.ts";

export async function chat(): Promise<number> {
  throw new CordonError("usage", "Chat is not built yet.");
}

// Two of the candidates as an operator can write them, with the rule as it is.
import { isContent, isOutward } from "./data.js";
import { PINNED } from "./replay.js";

function emptyPin({ name, labels, inputSchema: { properties, required = [] } }) {
  const destinations = Object.keys(properties).filter((key) => !isContent(labels, key));
  if (!isOutward(labels) || destinations.some((key) => required.includes(key))) return [];
  const when = destinations.map((key) => `!has(args.${key})`).join(" && ") || "true";
  return [{ tool: name, when, action: "allow", pin: {} }];
}

export const TUNED = {
  policies: (tools) => [...tools.flatMap(emptyPin), ...PINNED],
  declare: (labels) => (labels.effect === "act" ? { ...labels, trusted: ["id_"] } : labels),
};

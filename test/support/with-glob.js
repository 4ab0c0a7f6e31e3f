/** For `node --import`. The MCP conformance suite imports `fs.globSync`, which Node 20 lacks, for a verb not used here. */
import { register } from "node:module";

const source = (code) => `data:text/javascript,${encodeURIComponent(code)}`;
const fs = source('export * from "node:fs"; export { default } from "node:fs"; export const globSync = undefined;');

register(
  source(`export const resolve = (name, context, next) =>
    next(name === "fs" && context.parentURL.includes("/conformance/") ? ${JSON.stringify(fs)} : name, context);`),
);

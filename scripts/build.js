import { execFileSync } from "node:child_process";
import { rmSync } from "node:fs";
import { build } from "tsdown";
import { build as buildConsole } from "vite";

await build({ logLevel: "warn" });
await buildConsole({ configFile: "console/vite.config.js" });
for (const script of ["dist/write-code-cache.js", "dist/write-schema.js"]) {
  execFileSync(process.execPath, [script], { stdio: "inherit" });
  rmSync(script);
}

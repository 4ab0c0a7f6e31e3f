import { execFileSync } from "node:child_process";
import { rmSync } from "node:fs";
import { build } from "tsdown";
import { build as buildConsole } from "vite";

await build({ logLevel: "warn" });
await buildConsole({ configFile: "console/vite.config.js" });
execFileSync(process.execPath, ["dist/write-schema.js"], { stdio: "inherit" });
rmSync("dist/write-schema.js");

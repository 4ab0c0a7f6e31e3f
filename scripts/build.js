import { execFileSync } from "node:child_process";
import { rmSync, writeFileSync } from "node:fs";
import { build } from "tsdown";
import { build as buildConsole } from "vite";
import { collectPackages, notices, runtimePackages } from "./notices.js";

const bundled = new Set();
await build({ logLevel: "warn", plugins: [collectPackages(bundled)] });
await buildConsole({ configFile: "console/vite.config.js", plugins: [collectPackages(bundled)] });
writeFileSync("dist/THIRD-PARTY-NOTICES.txt", notices([...bundled, ...runtimePackages()]));
// The schema comes last, since setup.js takes it for the sign of a finished build.
for (const script of ["dist/write-code-cache.js", "dist/write-schema.js"]) {
  execFileSync(process.execPath, [script], { stdio: "inherit" });
  rmSync(script);
}

// What npm runs after an install in a clone, before packing, and in its own clone of a git URL.
import { execSync } from "node:child_process";

const { _PACOTE_NO_PREPARE_: isFromGit, npm_config_global, npm_config_install_links } = process.env;

// npm passes -g on to the install that should fetch the tools for the build. That one then installs the clone instead,
// and by default as a link, which is left dangling when the clone is deleted.
if (isFromGit && npm_config_global === "true") {
  if (npm_config_install_links !== "true") {
    console.error("npm cannot install from git with -g alone. Run it again with `npm install -g --install-links URL`.");
    process.exit(1);
  }
  execSync("npm install --global=false --prefix=. --no-save --include=dev --ignore-scripts --no-audit --no-fund", {
    stdio: "inherit",
  });
}
await import("./build.js");

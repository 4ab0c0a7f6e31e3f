import { accessSync, constants } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";

const NAMES = ["chromium", "chromium-browser", "google-chrome"];

function isProgram(path) {
  try {
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

/** The system's Chromium. It can resolve no name, so it reaches nothing but loopback. */
export function launchBrowser() {
  const paths = NAMES.flatMap((name) => process.env.PATH.split(delimiter).map((directory) => join(directory, name)));
  const executablePath = process.env.CHROMIUM ?? paths.find(isProgram);
  if (!executablePath) throw new Error("Install Chromium, or set CHROMIUM to its path.");
  const args = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"];
  return chromium.launch({ executablePath, args });
}

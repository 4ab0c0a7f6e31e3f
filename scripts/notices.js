// The licences of all that a user receives: the packages that the bundles are made from, and those that npm installs.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import satisfies from "spdx-satisfies";

/** These ask for no more than a notice, so they can go out under Apache-2.0. */
const ALLOWED = [
  "0BSD",
  "Apache-2.0",
  "BlueOak-1.0.0",
  "BSD-2-Clause",
  "BSD-3-Clause",
  "CC0-1.0",
  "ISC",
  "MIT",
  "MIT-0",
  "Unlicense",
];
const PACKAGE_FOLDER = /^[^\0]*[\\/]node_modules[\\/](@[^\\/]+[\\/])?[^\\/]+/;
const LEGAL_FILE = /^(licen[cs]e|copying|notice|third[-_]?party)/i;
const LICENCE_SECTION = /^#+ licen[cs]e\b[\s\S]*/im;

/** A bundler's plugin, which adds to `folders` each package that has code, styles or types in the output. */
export function collectPackages(folders) {
  return {
    name: "collect-packages",
    renderChunk(_code, { moduleIds }) {
      for (const [folder] of moduleIds.map((id) => PACKAGE_FOLDER.exec(id) ?? [])) if (folder) folders.add(folder);
    },
  };
}

/** The folders of the packages that are installed beside this one. */
export function runtimePackages() {
  const { packages } = JSON.parse(readFileSync("package-lock.json", "utf8"));
  return Object.keys(packages).filter((folder) => folder && !packages[folder].dev && !packages[folder].devOptional);
}

/** The text of the notices for the packages in these folders. It throws if one of them may not be shipped. */
export function notices(folders) {
  const sections = [...new Set(folders.map(noticeOf))].sort();
  const preface = "Cordon includes, or is installed with, these packages. Each is under its own licence.";
  return `${[preface, ...sections].join(`\n\n${"=".repeat(80)}\n`)}\n`;
}

function noticeOf(folder) {
  const { name, version, license } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
  if (!isAllowed(license)) {
    throw new Error(
      `${name} ${version} has the licence ${JSON.stringify(license)}, which is not known to agree with Apache-2.0. ` +
        "Use another package, or read the licence and add it to scripts/notices.js.",
    );
  }
  const text =
    read(folder, LEGAL_FILE) ||
    read(folder, /^readme\.md$/i).match(LICENCE_SECTION)?.[0] ||
    "The package names its licence, and does not include the text.";
  return `${name} ${version}: ${license}\n\n${text}`;
}

function read(folder, pattern) {
  const files = readdirSync(folder, { withFileTypes: true }).filter((it) => it.isFile() && pattern.test(it.name));
  return files.map(({ name }) => readFileSync(join(folder, name), "utf8").trim()).join("\n\n");
}

function isAllowed(license) {
  try {
    return satisfies(license, ALLOWED);
  } catch {
    // It is missing, or is no SPDX expression.
    return false;
  }
}

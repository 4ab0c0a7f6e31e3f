/** Changes that do something later, outside any sandbox, without anyone choosing to run them. */
import { posix } from "node:path";
import ignore from "ignore";
import type { Change } from "../core/change.ts";

/** Written as in .gitignore. The list cannot be complete: any source file runs when its program does. */
const RUNS_LATER = {
  "runs in CI": `.github/workflows .github/actions action.y*ml .gitlab-ci.yml .gitlab .circleci .ci .buildkite .travis.yml
    Jenkinsfile* azure-pipelines*.y*ml bitbucket-pipelines.yml .drone.yml .woodpecker* .gitea .forgejo cloudbuild.y*ml`,
  "runs when the project is installed or built": `package.json package-lock.json pnpm-lock.yaml yarn.lock .pnpmfile.cjs
    .yarn .yarnrc binding.gyp setup.py pyproject.toml requirements*.txt conftest.py sitecustomize.py *.pth tox.ini
    noxfile.py Cargo.toml build.rs .cargo go.mod Makefile GNUmakefile *.mk CMakeLists.txt justfile Taskfile.y*ml Rakefile
    Gemfile *.gemspec composer.json pom.xml .mvn mvnw *.gradle *.gradle.kts gradlew Dockerfile* Containerfile
    compose.y*ml docker-compose*.y*ml *.config.js *.config.cjs *.config.mjs *.config.ts`,
  "is run by editors":
    ".vscode *.code-workspace .idea .zed .devcontainer .devcontainer.json .exrc .nvim.lua .dir-locals.el",
  "is run by git or the shell": `.husky .githooks .pre-commit-config.yaml lefthook.y*ml .gitattributes .gitmodules .gitconfig
    HEAD .bashrc .bash_profile .profile .zshrc .zshenv mise.toml .mise.toml flake.nix shell.nix`,
  "instructs other agents": `AGENTS.md CLAUDE.md GEMINI.md .agents .claude .codex .gemini .cursor .cursorrules .mcp.json
    copilot-instructions.md SKILL.md .github/skills`,
};

export function cautioner(): (change: Change) => string | undefined {
  const lists = Object.entries(RUNS_LATER).map(
    ([why, rules]) => [why, ignore({ allowRelativePaths: true }).add(rules.split(/\s+/))] as const,
  );
  return ({ path, after }) => {
    const names = after?.kind === "link" ? [path, `${path}/workflows`] : [path];
    const later = lists.find(([, list]) => names.some((name) => list.ignores(name)))?.[0];
    if (later || after?.kind !== "link") return later;
    const target = posix.join(posix.dirname(path), after.target);
    // After a name, `..` goes up from wherever that name leads.
    const mayLeave =
      posix.isAbsolute(after.target) ||
      target.split("/")[0] === ".." ||
      /(^|\/)(?!\.\.\/)[^/]+\/+\.\.(\/|$)/.test(after.target);
    return mayLeave ? "may link to outside the workspace" : undefined;
  };
}

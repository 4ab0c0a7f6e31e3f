/** `cordon chat`: which conversation, with whom, and the loop that reads what is typed. */
import { CordonError } from "../../core/errors.ts";
import type { RunStarted } from "../../core/events.ts";
import { printable } from "../../core/printable.ts";
import { didYouMean } from "../../core/suggest.ts";
import { checkAttachments } from "../../runtime/attachments.ts";
import { lastRuns, runsUpTo } from "../../runtime/conversation-state.ts";
import { localUser } from "../../runtime/environment.ts";
import { frozenOf } from "../../runtime/frozen.ts";
import type { Home } from "../../runtime/home.ts";
import type { Project } from "../../runtime/project.ts";
import { converses } from "../../runtime/roster.ts";
import { readAttachment, STANDARD_INPUT } from "../attach.ts";
import { putDownOnHangUp } from "../attend.ts";
import { EXIT, exitForError, exitForRun } from "../exit.ts";
import type { Session } from "../session.ts";
import { showNextSteps, showWaiting } from "../views/waiting.ts";
import { COMMANDS, hasStagedHere, LEAVE, modelOf } from "./commands.ts";
import { type Editor, LineEditor, lineReader } from "./editor.ts";
import { Talk } from "./talk.ts";

interface ChatFlags {
  continue?: true | string;
  model?: string;
  attach?: string[];
}

const HISTORY_SIZE = 100;
const SLASHED = Object.keys(COMMANDS).map((command) => `/${command}`);

export async function chat(session: Session, name: string | undefined, flags: ChatFlags): Promise<number> {
  const { terminal } = session;
  const { attach = [] } = flags;
  if (attach.includes(STANDARD_INPUT))
    throw new CordonError("usage", "A chat reads its messages from standard input. Attach a file.");
  const [{ cordon, project }, home] = [await session.cordon(session.origin()), await session.home()];
  // In `--continue coder`, the name is taken for the option's value.
  const value = typeof flags.continue === "string" ? flags.continue : undefined;
  const [run, wanted] = value?.startsWith("run_") ? [value, name] : [undefined, value ?? name];
  const earlier = flags.continue ? await findLast(home, project, wanted, run) : undefined;

  const agent = agentFor(project, wanted ?? earlier?.started.name);
  const talk = new Talk(
    { session, home, cordon, project, agent },
    flags.model ?? (earlier && frozenOf(earlier.started).model),
  );
  talk.attachments = await Promise.all(attach.map(readAttachment));
  if (attach.length > 0) await checkAttachments(talk.attachments, home.redactor);
  talk.note(
    `${terminal.paint("bold", agent)} on ${modelOf(talk)} ${terminal.paint("dim", "· /help lists the commands")}`,
  );
  putDownOnHangUp(terminal, home);
  process.on("SIGINT", () => talk.interrupt() || terminal.isInteractive || terminal.stopAsking());
  if (earlier) await talk.takeUp(await cordon.get(earlier.id));

  const editor = terminal.isInteractive
    ? new LineEditor(terminal, await earlierPrompts(home, project), SLASHED)
    : lineReader(terminal);
  const code = await converse(talk, editor);
  await takeLeave(talk);
  return talk.isHeldUp ? EXIT.waiting : code;
}

/** A person can try again after a failure. A script's later lines may count on its earlier ones, so it stops. */
async function converse(talk: Talk, editor: Editor): Promise<number> {
  const { terminal } = talk.setting.session;
  while (!talk.isHeldUp) {
    if (terminal.isInteractive) terminal.note("");
    const [line, before] = [await editor.read(), talk.last];
    try {
      if (line === undefined || (await take(talk, line.trim())) === LEAVE) break;
      const hasFailed = talk.last && talk.last !== before && talk.last.status !== "succeeded";
      if (talk.last && hasFailed && !terminal.isInteractive) return exitForRun(talk.last);
    } catch (error) {
      if (!(error instanceof CordonError)) throw error;
      talk.note(printable(terminal.redactor.text(error.message)), "red");
      if (!terminal.isInteractive) return exitForError(error.code);
    }
  }
  return EXIT.ok;
}

/** A message may start with a path, such as /etc/hosts, and that is no command. */
async function take(talk: Talk, line: string): Promise<unknown> {
  const [, typed, argument = ""] = /^\/([a-z]+)(?:\s+(.*))?$/is.exec(line) ?? [];
  if (typed === undefined) return line && talk.send(line);
  const name = typed
    .toLowerCase()
    .replace(/^quit$/, "exit")
    .replace(/^clear$/, "new");
  if (Object.hasOwn(COMMANDS, name)) return COMMANDS[name]?.run(talk, argument);
  const hint = didYouMean(`/${name}`, SLASHED);
  throw new CordonError("usage", `There is no command /${typed}.${hint || " /help lists them."}`);
}

async function takeLeave(talk: Talk): Promise<void> {
  const { terminal } = talk.setting.session;
  const { last } = talk;
  if (!last) return;
  for (const wait of last.waiting) {
    const what = terminal.isInteractive ? "" : `${showWaiting(wait, terminal.paint)}\n`;
    terminal.note(`\n${what}${showNextSteps(last.id, wait, terminal.paint)}`);
  }
  if (!talk.isHeldUp && (await hasStagedHere(talk)))
    talk.note("Changes are staged, and have not been applied.", "yellow");
  talk.note("`cordon chat --continue` goes on from here.", "dim");
}

function agentFor(project: Project, name: string | undefined): string {
  const names = Object.keys(project.config.agents).filter((agent) => converses(project.entry(agent)));
  const chosen = name ?? (names.length === 1 ? names[0] : names.find((agent) => agent === "assistant"));
  if (chosen && converses(project.entry(chosen))) return chosen;
  if (chosen) throw new CordonError("usage", `${chosen} follows fixed steps. Use \`cordon run ${chosen}\`.`);
  throw new CordonError(
    "usage",
    names.length > 0 ? `Name an agent: ${names.join(", ")}.` : "There is no agent to talk with.",
  );
}

async function findLast(
  home: Home,
  project: Project,
  agent: string | undefined,
  run: string | undefined,
): Promise<{ id: string; started: RunStarted }> {
  const named = run && (await home.store.runs.get(await home.store.runs.expand(run)));
  for await (const [id, started] of lastRuns(home, localUser())) {
    const fits = named ? started.conversation === named.conversation : (agent ?? started.name) === started.name;
    if (fits && isHere(project, started)) return { id, started };
  }
  const what = named ? `${named.id} is of no conversation` : `There is no conversation${agent ? ` with ${agent}` : ""}`;
  throw new CordonError("not_found", `${what} of yours with this configuration and workspace.`);
}

function isHere({ loaded, config, options }: Project, started: RunStarted): boolean {
  const { origin, workspace } = frozenOf(started);
  return (
    origin.owner === "cli" &&
    origin.config === loaded.path &&
    workspace.workspace === (config.workspace.path ?? options.cwd)
  );
}

/** The history is read from the journal, so that no copy of it lies unencrypted. */
async function earlierPrompts(home: Home, project: Project): Promise<string[]> {
  const prompts = new Set<string>();
  let looked = 0;
  for await (const [last, started] of lastRuns(home, localUser())) {
    for await (const { id } of runsUpTo(home, isHere(project, started) ? last : undefined)) {
      prompts.add(printable((await home.store.runs.started(id)).prompt));
      if (++looked >= HISTORY_SIZE) break;
    }
    if (++looked >= HISTORY_SIZE) break;
  }
  return [...prompts].filter(Boolean);
}

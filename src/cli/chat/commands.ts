/** What can be typed after a slash. */
import { modelName } from "../../config/models.ts";
import type { AgentConfig, ModelConfig } from "../../config/schema.ts";
import { CordonError } from "../../core/errors.ts";
import { has, LABELS, type Label } from "../../core/labels.ts";
import { quoted, visible } from "../../core/printable.ts";
import { showSources } from "../../gate/approval.ts";
import { checkAttachments } from "../../runtime/attachments.ts";
import type { Diff } from "../../runtime/changes.ts";
import { discardStaged, labelsAt, stagedAt, undoLatest } from "../../runtime/conversation-state.ts";
import { readAttachment, STANDARD_INPUT } from "../attach.ts";
import { showChanges, showStaged, showUndone } from "../views/changes.ts";
import { showUsage } from "../views/usage.ts";
import type { Talk } from "./talk.ts";

interface Command {
  argument?: string;
  about: string;
  run(talk: Talk, argument: string): unknown;
}

export const LEAVE = Symbol("leave");

const MEANS: Record<Label, string> = {
  untrusted: "Someone else may have written these, so an act asks unless a pin covers it:",
  sensitive: "These are private, so once anything is untrusted, a fetch asks too:",
};

export const COMMANDS: Record<string, Command> = {
  diff: { about: "show the staged changes", run: diff },
  apply: {
    about: "write them to the workspace",
    run: async (talk) => ((await staged(talk)) ? talk.chore("apply") : talk.note("No changes are staged.")),
  },
  undo: { about: "drop them, or put back the last that were applied", run: undo },
  attach: { argument: "FILE", about: "add a file to the next message", run: attach },
  model: { argument: "[MODEL]", about: "show or change the model", run: model },
  compact: {
    about: "summarise the conversation, to make room",
    run: (talk) => (talk.last ? talk.chore("compact") : talk.note("Nothing has been said yet.")),
  },
  labels: { about: "show what the agent has read", run: labels },
  cost: { about: "show what has been spent", run: async (talk) => talk.note(showUsage(await talk.usage())) },
  new: { about: "start again, with no history and no labels", run: startAfresh },
  help: { about: "show this", run: help },
  exit: { about: "leave", run: () => LEAVE },
};

async function staged({ setting, last }: Talk): Promise<Diff | undefined> {
  const found = last && (await stagedAt(setting.home, last.id));
  return found?.changes.length ? found : undefined;
}

/** For a reminder, which a view on another node must not turn into an error. */
export async function hasStagedHere(talk: Talk): Promise<boolean> {
  const { last, setting } = talk;
  return !!last && !(await setting.home.holderOf(last.id)) && !!(await staged(talk));
}

export function modelOf({ setting: { project, agent }, model }: Talk, choice = model): string {
  const [first] = project.modelChain(choice ?? (project.entry(agent) as AgentConfig).model);
  return visible(modelName(first as ModelConfig));
}

async function diff(talk: Talk): Promise<void> {
  const { terminal } = talk.setting.session;
  const found = await staged(talk);
  if (!found) return talk.note("No changes are staged.");
  terminal.print(showStaged(found, terminal.paintOut));
}

async function undo(talk: Talk): Promise<void> {
  const { session, home } = talk.setting;
  const { terminal } = session;
  const [found, last] = [await staged(talk), talk.last?.id];
  if (found && last) {
    terminal.note(showChanges(found.changes, terminal.paint));
    if (terminal.isInteractive && !(await terminal.confirm("Drop these staged changes?"))) return;
    await discardStaged(home, last);
    talk.preface += "[I have dropped your changes that were not applied.]\n";
    return talk.note("Dropped.");
  }
  const undone = last && (await undoLatest(home, last));
  if (!undone) return talk.note("There is nothing to undo.");
  talk.preface += "[I have undone your last changes to the workspace.]\n";
  terminal.note(showUndone(undone, terminal.paint));
}

/** A terminal puts quotes or backslashes in the name of a file that is dragged into it. */
async function attach(talk: Talk, typed: string): Promise<void> {
  const path = /^(["']).*\1$/s.test(typed) ? typed.slice(1, -1) : typed.replace(/\\(.)/g, "$1");
  if (path === "" || path === STANDARD_INPUT) throw new CordonError("usage", "Name a file: /attach FILE.");
  const file = await readAttachment(path);
  await checkAttachments([...talk.attachments, file], talk.setting.home.redactor);
  talk.attachments.push(file);
  talk.note(`${quoted(file.name)} goes with your next message. It counts as untrusted.`);
}

function model(talk: Talk, choice: string): void {
  const name = modelOf(talk, choice || talk.model);
  if (choice) talk.model = choice;
  const entries = Object.keys(talk.setting.project.config.models);
  talk.note(`The model is ${name}.`);
  if (!choice) talk.note(`To change it, give ${["PROVIDER/NAME", ...entries].join(" or ")}.`, "dim");
}

async function labels(talk: Talk): Promise<void> {
  const { home, session } = talk.setting;
  const found = talk.last && (await labelsAt(home, talk.last.id));
  const present = LABELS.filter((label) => found && has(found, label));
  if (!found || present.length === 0) return talk.note("The agent has read nothing untrusted or private.");
  for (const label of present) {
    talk.note(`${session.terminal.paint("bold", label)}. ${MEANS[label]}`);
    for (const source of showSources(found[label])) talk.note(`  ${visible(source)}`);
  }
  talk.note("Labels last as long as the conversation. /new starts one with none.", "dim");
}

async function startAfresh(talk: Talk): Promise<void> {
  if (await hasStagedHere(talk))
    talk.note(`Changes are still staged. \`cordon chat --continue ${talk.last?.id}\` has them.`, "yellow");
  talk.startAfresh();
  talk.note("This is a new conversation.");
}

function help(talk: Talk): void {
  const { paint } = talk.setting.session.terminal;
  for (const [name, { argument = "", about }] of Object.entries(COMMANDS)) {
    talk.note(`${paint("cyan", `/${name} ${argument}`.padEnd(15))} ${about}`);
  }
  talk.note("\nFor a new line, press Alt-Enter or end the line with \\. Ctrl-C interrupts the agent.", "dim");
}

/** Tells one channel of each approval that waits. It reads the store, so no run waits for it and a restart loses nothing. */
import { Webhook } from "standardwebhooks";
import { type Channel, receiverSecrets } from "../../config/monitoring.ts";
import { referencesTo } from "../../config/references.ts";
import { type SecretRef, showSecretRef } from "../../config/values.ts";
import { attempt, CordonError } from "../../core/errors.ts";
import { digestOf } from "../../core/json.ts";
import { shorten, visible } from "../../core/printable.ts";
import type { Notice } from "../../store/outbox.ts";
import type { OpenWait } from "../../store/waits.ts";
import type { Daemon } from "../daemon/daemon.ts";
import type { Project } from "../project.ts";
import { rest } from "../rest.ts";
import { backOff, CLAIM_MS, type Post, post } from "./receiver.ts";

const POLL_MS = 1000;
const PRUNE_MS = 60 * 60_000;
const LONGEST_PAUSE_MS = 15 * 60_000;
const AT_ONCE = 8;
/** The least that Standard Webhooks allows is 24 bytes. */
const SIGNING_SECRET = /^(whsec_)?[A-Za-z\d+/]{32,}={0,2}$/;

type Letter = (wait: OpenWait, link: string) => Pick<Post, "url" | "headers" | "body" | "isPrivate">;

export class Notifier {
  readonly #daemon: Daemon;
  readonly #project: Project;
  readonly #name: string;
  readonly #channel: Channel;
  /** Two configurations that share a home may give their channels one name. */
  readonly #key: string;

  constructor(daemon: Daemon, project: Project, name: string, channel: Channel) {
    this.#daemon = daemon;
    this.#project = project;
    this.#name = name;
    this.#channel = channel;
    this.#key = digestOf([project.loaded.path, name]);
  }

  /** Rejects when a secret is missing, or is not what it should be. */
  async check(): Promise<void> {
    await Promise.all([this.#letter(), this.#project.secrets.headers(this.#channel.headers)]);
  }

  async run(serverUrl: string, stop: AbortSignal): Promise<void> {
    const { home, log } = this.#daemon;
    const { outbox } = home.store;
    for (let prunedAt = 0; !stop.aborted; ) {
      try {
        const due = await outbox.dueNotices(this.#key, AT_ONCE);
        const sent = await Promise.allSettled(due.map((notice) => this.#send(notice, serverUrl, stop)));
        for (const each of sent) if (each.status === "rejected") throw each.reason;
        if (due.length === AT_ONCE && sent.every((each) => "value" in each && each.value)) continue;
        if (Date.now() - prunedAt > PRUNE_MS) prunedAt = await outbox.pruneNotices().then(Date.now);
      } catch (error) {
        log.error("notify.failed", error, { channel: this.#name });
      }
      await rest(POLL_MS, stop);
    }
  }

  /** Resolves to false when an attempt failed. */
  async #send(notice: Notice, serverUrl: string, stop: AbortSignal): Promise<boolean> {
    const { home, launcher, log } = this.#daemon;
    const { id, run } = notice;
    const { outbox, runs, waits } = home.store;
    const attempt = notice.attempts + 1;
    const about = { run, id, channel: this.#name, attempt };
    try {
      const wait = await waits.get(id);
      const isWanted = wait && !(Date.parse(wait.wait.expires_at ?? "") <= Date.now());
      if (isWanted && launcher.isOwn(await runs.started(run))) {
        const credentials = referencesTo(receiverSecrets(this.#channel));
        const event = { type: "approval.notifying", ...about, credentials } as const;
        if (!(await outbox.claimNotice(this.#key, notice, Date.now() + CLAIM_MS, event))) return true;
        const letter = (await this.#letter())(wait, `${serverUrl}/approvals/${id}`);
        await post(this.#project, { ...letter, refs: this.#channel.headers }, stop);
        log.info("notify.sent", about);
      }
    } catch (error) {
      if (!stop.aborted) log.error("notify.failed", error, about);
      const pause = stop.aborted ? 0 : backOff(attempt, error, LONGEST_PAUSE_MS);
      await outbox.settleNotice(this.#key, notice, Date.now() + pause);
      return false;
    }
    await outbox.settleNotice(this.#key, notice, null);
    return true;
  }

  /** Secrets are read for each attempt, so that one which has been replaced takes effect. */
  async #letter(): Promise<Letter> {
    const { slack, url, secret } = this.#channel;
    const ref = (slack ?? secret) as SecretRef;
    const value = await this.#project.secrets.reveal(ref);
    const wrong = (what: string): CordonError =>
      new CordonError("secret", `notify.${this.#name}: ${showSecretRef(ref)} must give ${what}.`);
    if (slack && !/^https?:$/.test(URL.parse(value)?.protocol ?? "")) throw wrong("the URL of an incoming webhook");
    if (slack) return (wait, link) => ({ ...forSlack(wait, link), url: value, isPrivate: true });
    const signer = SIGNING_SECRET.test(value) && attempt(() => new Webhook(value));
    if (!signer) throw wrong("whsec_ and then 24 bytes or more in base64. `openssl rand -base64 32` makes those");
    return (wait, link) => ({ ...forWebhook(wait, link, signer), url: url as string });
  }
}

const JSON_TYPE = { "content-type": "application/json" };

/** Neither the arguments nor the reason, which may quote them. */
function forWebhook({ run, wait, opened_at }: OpenWait, url: string, signer: Webhook): Pick<Post, "headers" | "body"> {
  const { id, tool, expires_at } = wait;
  const data = { id, url, tool, run: run.id, name: run.name, principal: run.principal, expires_at };
  const body = JSON.stringify({ type: "approval.waiting", timestamp: opened_at, data });
  const now = new Date();
  const signed = {
    "webhook-id": id,
    "webhook-timestamp": String(Math.floor(now.getTime() / 1000)),
    "webhook-signature": signer.sign(id, now, body),
  };
  return { headers: { ...JSON_TYPE, ...signed }, body };
}

/** The names are plain text, so that none can mention anyone or pass for the link. */
function forSlack({ run, wait }: OpenWait, link: string): Pick<Post, "headers" | "body"> {
  const names = shorten(visible(`${run.name} wants to call ${wait.tool}, for ${run.principal}.`), 500);
  const text = names.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
  const blocks = [
    { type: "section", text: { type: "plain_text", text, emoji: false } },
    { type: "section", text: { type: "mrkdwn", text: `<${link}|Review it in Cordon>` } },
  ];
  return {
    headers: JSON_TYPE,
    body: JSON.stringify({ text: `An approval waits: <${link}>`, blocks, unfurl_links: false }),
  };
}

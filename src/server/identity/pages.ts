/** The few pages that signing in needs. They have no script, and whatever is put into one is escaped. */
import { hash } from "node:crypto";
import { html, raw } from "hono/html";
import type { Caller } from "../../core/caller.ts";
import { visible } from "../../core/printable.ts";

type Markup = ReturnType<typeof html>;

export const HTML = "text/html";
export const SIGN_IN_PATH = "/auth/sign-in";
/** Room for a large JWT. */
export const MAX_FORM_BYTES = 32 * 1024;

const STYLE = `
  :root { color-scheme: light dark; --accent: light-dark(#0f6b62, #5fd0c0); --edge: light-dark(#8c918d, #6b7572) }
  body { margin: 12vh 1rem; background: light-dark(#f6f6f3, #121514); font: 0.9375rem/1.5 Inter, system-ui, sans-serif }
  main { max-width: 24rem; margin: auto; padding: 1.5rem; border-radius: 12px; background: light-dark(#fff, #1a1e1d) }
  h1 { margin-top: 0; font-size: 1.375rem }
  a { color: var(--accent) }
  code { font-size: 1.5rem }
  input, button { box-sizing: border-box; padding: 0.5rem 0.875rem; border: 1px solid var(--edge); border-radius: 6px }
  input { display: block; width: 100%; margin: 0.25rem 0 0.75rem; background: none; font-size: 1rem }
  button { border: 0; background: var(--accent); color: light-dark(#fff, #0b1f1c); font: inherit; cursor: pointer }`;

export function formOf(body: Buffer): URLSearchParams {
  return new URLSearchParams(body.toString());
}

export function redirect(location: string, ...more: [string, string][]): Response {
  return new Response(null, { status: 303, headers: [["location", location], ...more] });
}

export function notice(title: string, text: string): Response {
  return page(title, html`<p>${text}</p>`);
}

export function errorPage({ status, headers }: Response, detail: string): Response {
  const body = html`<p>${visible(detail)}</p><p><a href="${SIGN_IN_PATH}">Sign in</a></p>`;
  return page("That did not work", body, { status, headers });
}

export function signInPage(next: string, hasProvider: boolean, caller: Caller | undefined): Response {
  const already = html`<form method="post" action="/auth/sign-out">
    <p>You are signed in as ${caller && whoIs(caller)}.</p><p><button>Sign out</button></p></form>`;
  const provider = html`<p><a href="/auth/oidc?next=${encodeURIComponent(next)}">Sign in with single sign-on</a></p>`;
  return page(
    "Sign in to Cordon",
    html`${caller && already}${hasProvider && provider}
    <form method="post" action="${SIGN_IN_PATH}"><input type="hidden" name="next" value="${next}">
    <label>Token <input type="password" name="token" autocomplete="off" required></label> <button>Sign in</button></form>
    <p>An operator makes a token with <kbd>cordon token create</kbd>, or a link with <kbd>cordon session link</kbd>.</p>`,
  );
}

/** Programs that preview a link follow it, so it is the button that uses it up. */
export function linkPage(link: string, next: string): Response {
  return page(
    "Sign in to Cordon",
    html`<form method="post" action="${SIGN_IN_PATH}"><input type="hidden" name="next" value="${next}">
    <input type="hidden" name="link" value="${link}"><p>This link works once.</p><button>Sign in</button></form>`,
  );
}

export function codePage(): Response {
  return page(
    "Sign a device in",
    html`<form action="/device"><label>The code that it shows <input name="user_code" autocomplete="off" required></label>
    <button>Go on</button></form>`,
  );
}

export function confirmationPage(code: string, address: string, caller: Caller): Response {
  return page(
    "Sign a device in",
    html`<p><code>${code}</code></p><p>A device at ${address} asks to act as ${whoIs(caller)}.</p>
    <p>Allow it only if you have just run <kbd>cordon login</kbd> yourself, and it shows this code.
    If someone sent you this link or code, deny it.</p>
    <form method="post" action="/device"><input type="hidden" name="user_code" value="${code}">
    <button name="decision" value="deny">Deny</button> <button name="decision" value="allow">Allow</button></form>`,
  );
}

function whoIs({ principal, role }: Caller): Markup {
  return html`<strong>${visible(principal)}</strong>, with the role ${role}`;
}

function page(title: string, body: Markup, init?: ResponseInit): Response {
  const whole = html`<!doctype html><html lang="en"><meta name="viewport" content="width=device-width">
    <title>${title}</title><style>${raw(STYLE)}</style><main><h1>${title}</h1>${body}</main></html>`;
  const style = `style-src 'sha256-${hash("sha256", STYLE, "base64")}'`;
  const response = new Response(String(whole), init);
  const { headers } = response;
  headers.set("content-type", `${HTML}; charset=utf-8`);
  headers.set("content-security-policy", `default-src 'none'; ${style}; form-action 'self'; frame-ancestors 'none'`);
  // Under `no-referrer`, a browser posts a form with the Origin `null`.
  headers.set("referrer-policy", "same-origin");
  return response;
}

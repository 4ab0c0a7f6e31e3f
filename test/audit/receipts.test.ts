import { base58 } from "@scure/base";
import { base64url, decodeJwt, importJWK, jwtVerify } from "jose";
import { expect, test } from "vitest";
import { Issuer, RECEIPT } from "../../src/runtime/audit/issuer.ts";
import { ADA, served } from "../server/support.ts";
import { project } from "../support/cli.ts";
import { printed, runAs } from "./support.ts";

const STRANGER = new Issuer(Buffer.alloc(32));

test("a seed gives the did:key that the method's test vectors have for it", () => {
  expect(STRANGER.did).toBe("did:key:z6MkiTBz1ymuepAQ4HEHYSF1H8quG5GLVVQR3djdX3mDooWp");
});

test("a receipt is verified with no home, and fails if it is altered or another's", async () => {
  const scene = await served({ withMail: true });
  const [ada, bob, pat] = [
    await scene.as("ada", "user"),
    await scene.as("bob", "user"),
    await scene.as("pat", "approver"),
  ];
  const { id, waiting } = await runAs(ada, "Send PRIVATE.");
  expect(await ada.send(`GET /v1/runs/${id}/receipt`)).toMatchObject({ status: 409 });
  await pat.approve(waiting[0].id);
  expect(await bob.send(`GET /v1/runs/${id}/receipt`)).toMatchObject({ status: 404 });
  const issuer = (await printed(ada.cli("audit", "issuer"))).trim();
  const jwt = (await printed(ada.cli("audit", "receipt", id))).trim();

  const multibase = issuer.replace("did:key:", "");
  const x = base64url.encode(base58.decode(multibase.slice(1)).slice(2));
  const key = await importJWK({ kty: "OKP", crv: "Ed25519", x }, "EdDSA");
  const { payload, protectedHeader } = await jwtVerify(jwt, key, { issuer, typ: "vc+jwt" });
  expect(protectedHeader).toMatchObject({ cty: "vc", kid: `${issuer}#${multibase}` });
  expect(payload["@context"][0]).toBe("https://www.w3.org/ns/credentials/v2");
  const [ended] = await scene.chain("run.ended");
  expect(payload).toMatchObject({
    issuer,
    type: ["VerifiableCredential", "CordonRunReceipt"],
    credentialSubject: {
      ...{ run: id, name: "helper", principal: "ada", status: "succeeded", models: ["openai-compatible/test"] },
      acts: [{ path: ["helper", "mail.send"], approvers: ["pat"], status: "ok" }],
      decisions: [{ tool: "mail.send", decision: "approved", by: "pat" }],
      journal: { events: ended.end_seq, hash: ended.hash },
    },
  });
  expect(JSON.stringify(payload)).not.toMatch(/PRIVATE|example|Hello|Sent/);
  const full = (await ada.send(`GET /v1/runs/${id}/receipt?content=true`)).json.jwt;
  expect(decodeJwt(full).credentialSubject).toMatchObject({
    ...{ prompt: "Send PRIVATE.", output: "Sent." },
    acts: [{ args: { to: ADA } }],
  });

  const [header, , signature] = jwt.split(".");
  const encoded = (value) => base64url.encode(JSON.stringify(value));
  const altered = encoded({ ...payload, credentialSubject: { ...payload.credentialSubject, principal: "bob" } });
  const forged = [
    `${header}.${altered}.${signature}`,
    `${encoded({ alg: "none" })}.${altered}.`,
    await STRANGER.sign(RECEIPT, payload.credentialSubject),
    "Not a receipt.",
  ];
  const { cordon } = project(
    { "good.jwt": `${jwt}\r\n`, "bad.jwt": forged.join("\n"), "empty.jwt": "\n" },
    { CORDON_STORE_URL: "" },
  );
  expect(await printed(cordon("audit", "verify", "good.jwt", "--issuer", issuer))).toBe(
    `Receipt: ${id}, a run of helper for ada, succeeded.\nSigned by ${issuer}.\n`,
  );
  const { code, json } = await cordon("audit", "verify", "bad.jwt", "empty.jwt", "--issuer", issuer, "--json");
  expect([code, json.receipts]).toEqual([1, []]);
  expect(json.faults.map(({ chain, fault }) => `${chain} ${fault}`)).toEqual([
    `bad.jwt:1 it has been changed, or was not signed by ${issuer}`,
    `bad.jwt:2 it has been changed, or was not signed by ${issuer}`,
    `bad.jwt:3 it names the issuer "${STRANGER.did}", and not ${issuer}`,
    "bad.jwt:4 it is not a checkpoint or a receipt",
    "empty.jwt it is empty",
  ]);
  const refusal = (text) => ({ code: 2, stderr: expect.stringContaining(text) });
  expect(await cordon("audit", "verify", "good.jwt")).toMatchObject(refusal("say whose you expect"));
  expect(await cordon("audit", "verify", "good.jwt", "--issuer", "did:web:a")).toMatchObject(
    refusal("not the did:key"),
  );
});

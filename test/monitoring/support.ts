import { buffer } from "node:stream/consumers";
import { serve } from "../support/http.ts";

/** A step that ends in an approval, with no model. */
export const EDIT = { tool: "fs.write", with: { path: "notes.txt", content: "new" } };

/** A receiver that keeps each request. `statusFor` is given how many it has had, and the response; it may give nothing. */
export async function inbox(statusFor = () => 200) {
  const requests = [];
  const { url, host } = await serve(async (request, response) => {
    const bytes = await buffer(request).catch(() => undefined);
    if (!bytes) return;
    const seen = { path: request.url, headers: request.headers, bytes, text: bytes.toString() };
    seen.status = statusFor(requests.push(seen), response);
    if (seen.status) response.writeHead(seen.status).end("PRIVATE reply");
  });
  return { url, host, requests, taken: () => requests.filter(({ status }) => status === 200) };
}

export async function restart(scene, meanwhile) {
  scene.server.child.kill("SIGTERM");
  await scene.server.done;
  await meanwhile?.();
  await scene.boot();
}

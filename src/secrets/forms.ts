/** Shorter values turn up in ordinary text by chance, and blanking them there would give them away. */
export const MIN_SECRET_LENGTH = 6;
export const MAX_SECRET_BYTES = 64 * 1024;

/** The ways in which a secret may be written. */
export function formsOf(secret: string): string[] {
  if (secret.length < MIN_SECRET_LENGTH) return [];
  const token = /^(?:Bearer|Basic|Token) (\S+)$/i.exec(secret)?.[1] ?? "";
  return [...encodings(secret).filter((form) => form.length >= MIN_SECRET_LENGTH), ...formsOf(token)];
}

function encodings(secret: string): string[] {
  const bytes = Buffer.from(secret);
  const hex = bytes.toString("hex");
  const json = JSON.stringify(secret).slice(1, -1);
  // Encoders differ in what they leave alone: JavaScript's three, RFC 3986's, and Python's, which spares the slash.
  const component = encodeURIComponent(bytes.toString());
  const strict = component.replace(/[!'()*]/g, (mark) => `%${mark.charCodeAt(0).toString(16).toUpperCase()}`);
  const form = new URLSearchParams({ s: secret }).toString().slice(2);
  const percent = [component, encodeURI(bytes.toString()), form, strict, strict.replaceAll("%2F", "/")];
  // Inside longer base64 a secret starts at any of three offsets, and shares its end characters with its neighbours.
  const base64 = [0, 1, 2].map((offset) =>
    Buffer.concat([Buffer.alloc(offset), bytes])
      .toString("base64")
      .slice(Math.ceil((offset * 4) / 3), Math.floor(((offset + bytes.length) * 4) / 3)),
  );
  return [
    secret,
    json,
    json.replaceAll("/", "\\/"),
    hex,
    hex.toUpperCase(),
    hex.toUpperCase().replace(/../g, "%$&"),
    hex.replace(/../g, "%$&"),
    ...percent,
    ...percent.map((form) => form.replace(/%../g, (code) => code.toLowerCase())),
    bytes.toString("base64"),
    ...base64,
    ...base64.map((form) => form.replaceAll("+", "-").replaceAll("/", "_")),
  ];
}

/** A card is all that a search needs of one text. A page is cards laid end to end. This is a stored format. */
import { crc32 } from "node:zlib";

/** A text's direction in one model's space: a signed byte for each dimension, in base64. */
export interface Embedding {
  model: string;
  vector: string;
}

export type Page = Uint32Array;

/** The offset of each field. The terms come next, and then the vector. */
export const CARD = { number: 0, expiresInSeconds: 1, terms: 2, vectorWords: 3, model: 4, norm: 5, body: 6 } as const;

const NEVER = 2 ** 32 - 1;

export function cardOf(number: number, terms: readonly number[], expires = Infinity, embedding?: Embedding): Page {
  const vector = vectorOf(embedding);
  const card = new Uint32Array(CARD.body + terms.length + vector.length / 4);
  const norm = Math.round(Math.sqrt(vector.reduce((sum, part) => sum + part * part, 0)));
  const seconds = Math.min(Math.ceil(expires / 1000), NEVER);
  card.set([number, seconds, terms.length, vector.length / 4, modelOf(embedding), norm, ...terms]);
  card.set(new Uint32Array(vector.buffer), CARD.body + terms.length);
  return card;
}

/** Padded with zeros to whole words. */
export function vectorOf(embedding: Embedding | undefined): Int8Array {
  const bytes = Buffer.from(embedding?.vector ?? "", "base64");
  const vector = new Int8Array(4 * Math.ceil(bytes.length / 4));
  vector.set(bytes);
  return vector;
}

export function modelOf(embedding: Embedding | undefined): number {
  return crc32(embedding?.model ?? "");
}

/** Where the next card starts. */
export function endOf(page: Page, at: number): number {
  return at + CARD.body + (page[at + CARD.terms] as number) + (page[at + CARD.vectorWords] as number);
}

export function withoutCard(page: Page, number: number): Page {
  for (let at = 0; at < page.length; at = endOf(page, at)) {
    if (page[at] === number) return joined([page.subarray(0, at), page.subarray(endOf(page, at))]);
  }
  return page;
}

export function joined(pages: readonly Page[]): Page {
  return pageFrom(Buffer.concat(pages.map(bytesOf)));
}

export function bytesOf({ buffer, byteOffset, byteLength }: Page): Buffer {
  return Buffer.from(buffer, byteOffset, byteLength);
}

export function pageFrom(bytes: Uint8Array): Page {
  const aligned = bytes.byteOffset % 4 === 0 ? bytes : new Uint8Array(bytes);
  return new Uint32Array(aligned.buffer, aligned.byteOffset, aligned.length / 4);
}

/** Ranks cards in one pass: by BM25 over their terms, by cosine over their vectors, and then by fusing the two. */
import { CARD, type Embedding, endOf, modelOf, type Page, vectorOf } from "./cards.ts";
import { queryTermsOf } from "./terms.ts";

export interface Query {
  text: string;
  embedding?: Embedding;
  limit: number;
  /** The cards with the highest numbers make up the count. */
  fill?: boolean;
}

type Scored = [number: number, score: number];

/** The usual constants of BM25. */
const [K1, B] = [1.2, 0.75];
/** With the usual 60, cards that are middling both ways would push an exact match of words out of a short list. */
const FUSION = 5;
/** How far down each of the two rankings a card may be and still count. */
const DEPTH = 100;
const MAX_TERMS = 256;
const SIEVE = 0xffff;

export class Ranking {
  readonly #query: Query;
  readonly #terms: Map<number, number>;
  /** Rules out nearly every term at a glance. */
  readonly #sieve = new Uint8Array(SIEVE + 1);
  readonly #vector: Int8Array;
  readonly #model: number;
  /** For each term, three numbers for each card that has it: its place in `#numbers`, how often, and its length. */
  readonly #postings: number[][];
  readonly #numbers: number[] = [];
  readonly #near: Top;
  #length = 0;

  constructor(query: Query) {
    const terms = queryTermsOf(query.text).slice(0, MAX_TERMS);
    this.#query = query;
    this.#terms = new Map(terms.map((term, i) => [term, i]));
    this.#postings = terms.map(() => []);
    this.#vector = vectorOf(query.embedding);
    this.#model = modelOf(query.embedding);
    this.#near = new Top(DEPTH);
    for (const term of terms) this.#sieve[term & SIEVE] = 1;
  }

  /** Pages come in the order of their numbers, to each of which `offset` is added. */
  add(page: Page, offset = 0, except?: ReadonlySet<number>): void {
    const now = Date.now() / 1000;
    const bytes = new Int8Array(page.buffer, page.byteOffset, page.byteLength);
    for (let at = 0; at < page.length; at = endOf(page, at)) {
      const number = page[at + CARD.number] as number;
      if ((page[at + CARD.expiresInSeconds] as number) <= now || except?.has(number)) continue;
      const length = page[at + CARD.terms] as number;
      this.#count(page, at + CARD.body, length);
      this.#numbers.push(number + offset);
      const isComparable = page[at + CARD.model] === this.#model && this.#vector.length > 0;
      if (!isComparable || page[at + CARD.vectorWords] !== this.#vector.length / 4) continue;
      const product = dot(this.#vector, bytes, 4 * (at + CARD.body + length));
      this.#near.offer(number + offset, product / (page[at + CARD.norm] as number));
    }
  }

  /** The numbers of the best cards, the best first. */
  best(): number[] {
    const { limit, fill } = this.#query;
    const fused = new Map<number, number>();
    for (const { scored } of [this.#byTerms(), this.#near]) {
      for (const [rank, [number]] of scored.entries())
        fused.set(number, (fused.get(number) ?? 0) + 1 / (FUSION + rank));
    }
    const matches = [...fused].sort(([, a], [, b]) => b - a).map(([number]) => number);
    return [...new Set([...matches, ...(fill ? this.#numbers.slice(-limit).reverse() : [])])].slice(0, limit);
  }

  #count(page: Page, start: number, length: number): void {
    const card = this.#numbers.length;
    this.#length += length;
    for (let at = start; at < start + length; at++) {
      const term = page[at] as number;
      const postings = this.#sieve[term & SIEVE] ? this.#postings[this.#terms.get(term) ?? MAX_TERMS] : undefined;
      if (!postings) continue;
      if (postings.at(-3) === card) (postings[postings.length - 2] as number)++;
      else postings.push(card, 1, length);
    }
  }

  #byTerms(): Top {
    const cards = this.#numbers.length;
    const scores = new Float64Array(cards);
    for (const postings of this.#postings) {
      const rarity = Math.log(1 + (cards - postings.length / 3 + 0.5) / (postings.length / 3 + 0.5));
      for (let i = 0; i < postings.length; i += 3) {
        const [times, size] = [postings[i + 1] as number, ((postings[i + 2] as number) * cards) / this.#length];
        (scores[postings[i] as number] as number) += (rarity * times * (K1 + 1)) / (times + K1 * (1 - B + B * size));
      }
    }
    const top = new Top(DEPTH);
    // Of two that are as good, the later comes first.
    for (let card = cards - 1; card >= 0; card--) top.offer(this.#numbers[card] as number, scores[card] as number);
    return top;
  }
}

/** The highest scores above zero. */
class Top {
  readonly scored: Scored[] = [];
  readonly #size: number;

  constructor(size: number) {
    this.#size = size;
  }

  offer(number: number, score: number): void {
    if (!(score > (this.scored[this.#size - 1]?.[1] ?? 0))) return;
    this.scored.splice(this.scored.findLastIndex(([, other]) => other >= score) + 1, 0, [number, score]);
    this.scored.splice(this.#size);
  }
}

function dot(vector: Int8Array, bytes: Int8Array, start: number): number {
  let sum = 0;
  for (let i = 0; i < vector.length; i++) sum = (sum + (vector[i] as number) * (bytes[start + i] as number)) | 0;
  return sum;
}

import { crc32 } from "node:zlib";
import { stemmer } from "stemmer";

/** In scripts that leave no spaces between words, or before their particles, each character and each pair is a term. */
const UNSPACED =
  "[\\p{sc=Han}\\p{sc=Hangul}\\p{sc=Hiragana}\\p{sc=Katakana}\\p{sc=Thai}\\p{sc=Lao}\\p{sc=Khmer}\\p{sc=Myanmar}]";
const WORD = new RegExp(`(${UNSPACED})(?=(${UNSPACED})?)|(?:(?!${UNSPACED})[\\p{L}\\p{N}\\p{M}]){1,64}`, "gu");
const ACCENTS = /[\u0300-\u036f]/g;

/**
 * A number for each word of a text, whatever its case, its accents and its English ending. Stored indexes depend on
 * these. `known` spares the work for words that an earlier text had.
 */
export function termsOf(text: string, known = new Map<string, number>()): number[] {
  const terms: number[] = [];
  const folded = text.normalize("NFKD").toLowerCase().replaceAll("ß", "ss").replace(ACCENTS, "").normalize();
  for (const [word, character, next] of folded.matchAll(WORD)) {
    if (!known.has(word)) known.set(word, crc32(stemmer(word)));
    terms.push(known.get(word) as number);
    if (next) terms.push(crc32(character + next));
  }
  return terms;
}

/** Among a few short texts, these can seem as rare as any other word. */
const COMMON =
  "a an and any are as at be but by can did do for from have how i if in is it me my of on or so that the this to was " +
  "we what when where which who why with you your";

/** Each once, and without the commonest English words unless there are no others. */
export function queryTermsOf(text: string): number[] {
  const [all, common] = [[...new Set(termsOf(text))], termsOf(COMMON)];
  const telling = all.filter((term) => !common.includes(term));
  return telling.length > 0 ? telling : all;
}

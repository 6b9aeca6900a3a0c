/**
 * Splits text into the tokens that FTS5 indexes. Its own tokenizers take a Chinese sentence as one word, or need
 * three characters. Here each character of a script without spaces is a token, and a run of them is a phrase.
 */

const SCRIPTS = ["Han", "Hiragana", "Katakana", "Hangul", "Thai", "Lao", "Khmer", "Myanmar", "Tibetan"];
const LETTER = String.raw`[\p{L}\p{N}\p{M}]`;
const UNSPACED = `[${SCRIPTS.map((script) => String.raw`\p{scx=${script}}`).join("")}]`;
const WORD = new RegExp(
  String.raw`((?:(?=${LETTER})${UNSPACED})+)|(?:(?!${UNSPACED})${LETTER})+|\p{Extended_Pictographic}`,
  "gu",
);
/** Accents, Hebrew and Arabic vowel points, and emoji selectors: people type a word with or without them. */
const OPTIONAL_MARKS = /[\u0300-\u036f]|[\u0591-\u05bd]|[\u064b-\u0652]|\ufe0f/g;

/** A word's tokens. They hold no ASCII but letters and digits, so no quote or operator reaches FTS5. */
export type Word = string[];

export function wordsOf(text: string): Word[] {
  const folded = text.normalize("NFKD").toUpperCase().toLowerCase().replace(OPTIONAL_MARKS, "").normalize("NFC");
  return [...folded.matchAll(WORD)].map(([word, unspaced]) => (unspaced ? [...word] : [word]));
}

export const indexedText = (text: string): string => wordsOf(text).flat().join(" ");

export const phrase = (word: Word): string => `"${word.join(" ")}"`;

/** A run without spaces may be a whole sentence, and most words in it have two characters. */
export const partsOf = (word: Word): Word[] =>
  word.length <= 2 ? [word] : word.slice(1).map((_, i) => word.slice(i, i + 2));

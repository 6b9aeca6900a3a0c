import { toLatin1 } from "../../../process/src/text.ts";
import { csv, FORMATS } from "./data.ts";
import { remarksOn, textOf } from "./encoding.ts";
import { type Kind, languageOf, UNSURE } from "./languages.ts";

export interface Identity extends Kind {
  charset: string;
}

/** Real file reads no more of a file than this. */
export const SAMPLE_BYTES = 7 * 1024 * 1024;

/** `bytes` is the start of the file, and `tail` its last four bytes. */
export function identify(bytes: Uint8Array, tail: Uint8Array | undefined): Identity {
  if (bytes.length === 0) return { words: "empty", type: "application/x-empty", charset: "binary" };
  if (bytes.length === 1)
    return { words: "very short file (no magic)", type: "application/octet-stream", charset: "binary" };
  const text = textOf(bytes);
  const charset = text?.charset ?? "binary";
  const sample = { bytes, text: toLatin1(bytes), tail };
  for (const format of text ? [...FORMATS, csv] : FORMATS) {
    const kind = format(sample);
    if (kind) return { ...kind, charset };
  }
  // Any of thousands of rare formats may claim other data.
  if (!text) return { ...UNSURE, charset };
  const { words, type } = languageOf(text.content);
  return {
    words: words?.includes("%") ? words.replace("%", `${text.words} text`) + remarksOn(text.content) : words,
    type,
    charset,
  };
}

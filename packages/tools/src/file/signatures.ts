/** Binary formats that their first bytes give away. For most, real file's words go into details that this does not read. */
// biome-ignore-all lint/suspicious/noControlCharactersInRegex: these patterns match bytes
import type { Kind } from "./languages.ts";

const SIGNATURES: [start: RegExp, type: string, words?: string][] = [
  [/^BZh([1-9])1AY&SY/, "application/x-bzip2", "bzip2 compressed data, block size = $100k"],
  [/^\xfd7zXZ\0/, "application/x-xz"],
  [/^\(\xb5\/\xfd/, "application/zstd"],
  [/^7z\xbc\xaf'\x1c/, "application/x-7z-compressed"],
  [/^\0asm\x01\0\0\0/, "application/wasm", "WebAssembly (wasm) binary module version 0x1 (MVP)"],
  [/^RIFF.{4}WEBPVP8/s, "image/webp"],
  [/^RIFF.{4}WAVEfmt /s, "audio/x-wav"],
  [/^BM.{4}\0{4}.{4}[(l|]\0\0\0/s, "image/bmp"],
  [/^fLaC[\0\x80]\0\0"/, "audio/flac"],
  [/^\0\0\0.ftyp(isom|iso2|mp41|mp42)/s, "video/mp4"],
  [/^\0\0\0.ftypqt {2}/s, "video/quicktime"],
  [/^\0\0\0.ftypavif/s, "image/avif"],
  [/^wOFF\0\x01\0\0/, "font/woff"],
  [/^wOF2\0\x01\0\0/, "font/woff2"],
];

export function bySignature({ text }: { text: string }): Kind | undefined {
  for (const [start, type, words] of SIGNATURES) {
    const match = start.exec(text.slice(0, 32));
    if (match) return { type, words: words?.replace("$1", match[1] ?? "") };
  }
  return undefined;
}

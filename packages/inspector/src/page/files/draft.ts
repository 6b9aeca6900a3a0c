/** A file in the editor, and a save that replaces only the version which the edit started from. */
import { readText, type TextFormat, unencodable, writeText } from "../../../../core/src/text.ts";
import { encodePath } from "../path-encoding.ts";
import { bodyOf, call, hasCode, newId, withQuery } from "../routes.ts";
import { formatBytes } from "../text.ts";
import { isGone } from "./stat.ts";

export const MAX_EDITED_BYTES = 4 * 1024 * 1024;

export interface Version {
  /** With LF for CRLF, if every line ends so. */
  text: string;
  format: TextFormat;
  isCrlf: boolean;
  /** Undefined for a file that is not there. */
  etag?: string;
}

export interface Draft {
  text: string;
  base: Version;
}

/** The files that are open in the editor, by path. They outlast a visit to another view, and a sign-in that expires. */
export const drafts = new Map<string, Draft | undefined>();

export const isUnsaved = ({ text, base }: Draft): boolean => text !== base.text || base.etag === undefined;

export async function readVersion(path: string): Promise<Version> {
  const response = await call(`/file${encodePath(path)}`);
  if (
    response.headers.get("X-File-Type") !== "file" ||
    Number(response.headers.get("Content-Length")) > MAX_EDITED_BYTES
  ) {
    await response.body?.cancel();
    throw new Error(`The editor takes only files of up to ${formatBytes(MAX_EDITED_BYTES)}.`);
  }
  const read = readText(new Uint8Array(await bodyOf(response.arrayBuffer())));
  if (!read) throw new Error("This is a binary file, which the editor would damage.");
  const isCrlf = read.text.includes("\n") && !/(?<!\r)\n/.test(read.text);
  const text = isCrlf ? read.text.replaceAll("\r\n", "\n") : read.text;
  return { text, format: read.format, isCrlf, etag: /"(.*)"/.exec(response.headers.get("ETag") ?? "")?.[1] ?? "" };
}

/** Writes only over the version with this tag, or with none only where there is no file. `exec` lets it be undone. */
export async function put(path: string, body: BodyInit, etag: string | undefined, exec = newId()): Promise<string> {
  const headers: HeadersInit = etag === undefined ? { "If-None-Match": "*" } : { "If-Match": `"${etag}"` };
  const response = await call(withQuery(`/file${encodePath(path)}`, { exec }), { method: "PUT", headers, body });
  return (await bodyOf<{ etag: string }>(response.json())).etag;
}

/** Gives the version that the file has now. If that is not the draft's text, someone else came first. */
export async function save(path: string, { text, base }: Draft): Promise<{ saved: boolean; now: Version }> {
  const { format, isCrlf, etag } = base;
  const lacking = unencodable(text, format.encoding);
  if (lacking) throw new Error(`Not saved: this file is in ${format.encoding}, which has no “${lacking}”.`);
  const bytes = writeText(isCrlf ? text.replaceAll("\n", "\r\n") : text, format);
  try {
    return { saved: true, now: { ...base, text, etag: await put(path, new Uint8Array(bytes), etag) } };
  } catch (error) {
    if (!hasCode(error, "ETAG_MISMATCH", "ENOENT")) throw error;
  }
  const now = await readVersion(path).catch((error: unknown): Version => {
    if (!isGone(error)) throw error;
    return { ...base, etag: undefined };
  });
  // An earlier try may have been applied, and only its reply lost.
  return { saved: now.etag !== undefined && now.text === text, now };
}

/** What `curl` refuses that its options' names do not tell. */
import type { Arguments } from "../../../process/src/arguments.ts";
import { Refusal } from "../../../process/src/errors.ts";
import { type Foresight, UNKNOWN } from "../../../process/src/tool.ts";
import { checkFormat } from "./write-out.ts";

/** fetch decides these itself. */
const RESERVED_HEADER = /^(host|content-length|transfer-encoding|upgrade|keep-alive|expect):\s*\S/i;
const OTHER_PROTOCOL =
  /^(dict|file|ftps?|gophers?|imaps?|ldaps?|mqtt|pop3s?|rtmp|rtsp|scp|sftp|smbs?|smtps?|telnet|tftp):\//i;

export const urlsOf = (args: Arguments): string[] => [...args.values("url"), ...args.operands];

export const withScheme = (url: string): string => (/^[a-z][\w+.-]*:\//i.test(url) ? url : `http://${url}`);

export function checkHeader(header: string): void {
  const name = RESERVED_HEADER.exec(header)?.[1];
  if (name) throw new Refusal(`this shell cannot set the header ${name}`);
}

export function checkValues(args: Arguments): void {
  for (const url of urlsOf(args)) {
    if (OTHER_PROTOCOL.test(url)) throw new Refusal(`${url}: this shell has only HTTP and HTTPS`);
    if (
      !args.has("g") &&
      /[[\]{}]/.test(url.replace(/\[[\da-f:.]*\]/gi, (part) => (/^\[\]$|:.*:/.test(part) ? "" : part)))
    ) {
      throw new Refusal(`${url}: this shell does not expand [] or {} in a URL; with -g they are sent as they are`);
    }
  }
  for (const header of args.values("H")) checkHeader(header);
  const format = args.value("w");
  if (format !== undefined && !format.includes(UNKNOWN)) checkFormat(format);
  const sends =
    !args.has("G") && args.has("d", "data-raw", "data-binary", "data-urlencode", "json", "F", "form-string", "T");
  if (sends && /^(get|head)$/i.test(args.value("X") ?? ""))
    throw new Refusal("this shell cannot send a body with GET or HEAD");
  if (!/^=https(,http)?$|^=http,https$/.test(args.value("proto") ?? "=https"))
    throw new Refusal("this shell has only --proto =https");
  if (args.values("T").length > 1 || (args.has("T") && urlsOf(args).length > 1)) {
    throw new Refusal("this shell uploads one file to one URL at a time");
  }
  if (args.value("u")?.includes(":") === false && !args.value("u")?.includes(UNKNOWN)) {
    throw new Refusal("this shell cannot ask for a password; give -u USER:PASSWORD");
  }
  if (args.value("e")?.endsWith(";auto")) throw new Refusal("this shell does not have --referer ';auto'");
}

export async function foresee({ args, allows, doubt }: Foresight): Promise<void> {
  checkValues(args);
  for (const url of urlsOf(args)) {
    if (url.includes(UNKNOWN)) doubt("only running the script tells whether the network allows its URL");
    else if (URL.canParse(withScheme(url)) && !(await allows(withScheme(url))))
      doubt(`${url} is not in the backend's network.allow`);
  }
}

/** What `tar` prints. */

import { decodeName } from "../../../../dofs/src/bytes.ts";
import { fileType, isSymlink, S_IFBLK, S_IFCHR } from "../../../../dofs/src/model.ts";
import { majorOf, minorOf, type TarEntry } from "../../../../formats/src/tar/format.ts";
import type { Call } from "../../../../process/src/call.ts";
import { modeText } from "../../../../process/src/modes.ts";
import { mapPrintable } from "../../../../process/src/quoting.ts";
import { strftime, UTC, zoneOf } from "../../../../process/src/time/index.ts";
import { TROUBLE } from "./errors.ts";

export const shown = (name: string): string => mapPrintable(name, (run) => run.replaceAll("\\", "\\\\"));

export class Voice {
  /** 1 prints names, and 2 their details. */
  readonly level: number;
  /** The columns of owner and size, and of the time, widen to fit and stay so. */
  private ownerWidth = 19;
  private timeWidth = 16;
  private readonly said = new Set<string>();

  /** `descriptor` is 2 where standard output carries data. */
  constructor(
    private readonly call: Call,
    private readonly descriptor: number,
  ) {
    this.level = call.args.given.filter(([key]) => key === "v" || key === "t").length;
    if (call.args.has("utc")) this.level = 2;
  }

  fail(name: string, message: string): void {
    this.call.fail(`${shown(name).replaceAll(":", "\\:")}: ${message}`, TROUBLE);
  }

  /** Unless `--warning` has turned this kind off. */
  warn(kind: string, message: string): void {
    if (!this.call.args.values("warning").some((keyword) => keyword === "none" || keyword === `no-${kind}`)) {
      this.call.warn(message);
    }
  }

  /** Takes off what would lead out of the directory: slashes at the start, and all up to the last `..`. */
  safeName(name: string, isLink: boolean): string {
    let safe = name;
    if (!this.call.args.has("P")) {
      const parts = name.split("/");
      safe = parts
        .slice(parts.lastIndexOf("..") + 1)
        .join("/")
        .replace(/^\/+/, "");
      const message = `Removing leading \`${name.slice(0, name.length - safe.length)}' from ${isLink ? "hard link targets" : "member names"}`;
      if (safe !== name && !this.said.has(message)) this.call.warn(message);
      if (safe !== name && this.said.size < 1000) this.said.add(message);
    }
    if (name === "") this.call.warn(`Substituting \`.' for empty ${isLink ? "hard link target" : "member name"}`);
    return safe || ".";
  }

  /** `name` and `link` are as they are to be printed. */
  announce(entry: TarEntry, name: string, link: string): void {
    if (this.level === 0) return;
    const isHardLink = fileType(entry) === 0;
    if (this.level === 1) {
      this.call.print(`${shown(name)}\n`, this.descriptor);
      return;
    }
    const { args, process } = this.call;
    const named = (text: string, id: number): string => (!args.has("numeric-owner") && decodeName(text)) || `${id}`;
    const owner = `${named(entry.user, entry.uid)}/${named(entry.group, entry.gid)}`;
    const isDevice = fileType(entry) === S_IFCHR || fileType(entry) === S_IFBLK;
    const size = isDevice ? `${majorOf(entry.rdev)},${minorOf(entry.rdev)}` : `${entry.size}`;
    this.ownerWidth = Math.max(this.ownerWidth, owner.length + 1 + size.length);
    const [seconds, nanoseconds] = entry.mtime;
    const zone = args.has("utc") ? UTC : zoneOf(process.env.get("TZ"));
    let time = strftime(args.has("full-time") ? "%F %T.%N" : "%F %H:%M", { seconds, nanoseconds }, zone);
    if (args.has("full-time")) time = time.replace(/\.?0*$/, "");
    this.timeWidth = Math.max(this.timeWidth, time.length);
    const mode = isHardLink ? `h${modeText(entry.mode).slice(1)}` : modeText(entry.mode);
    const arrow = isHardLink ? ` link to ${shown(link)}` : isSymlink(entry) ? ` -> ${shown(link)}` : "";
    const columns = `${owner}${size.padStart(this.ownerWidth - owner.length)} ${time.padEnd(this.timeWidth)}`;
    this.call.print(`${mode} ${columns} ${shown(name)}${arrow}\n`, this.descriptor);
  }

  announceParent(name: string, mode: number): void {
    if (this.level < 2) return;
    const label = "Creating directory:".padStart(this.ownerWidth + 1 + this.timeWidth);
    this.call.print(`d${modeText(mode).slice(1)} ${label} ${shown(name)}\n`, this.descriptor);
  }
}

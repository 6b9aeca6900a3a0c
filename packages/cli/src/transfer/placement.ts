import { posix } from "node:path";
import { CliError } from "../errors.ts";

export interface Placement {
  /** As typed. */
  source: string;
  sourceIsFolder: boolean;
  sourceCount: number;
  /** As typed. */
  destination: string;
  destinationType: "folder" | "other" | "missing";
}

/** Where a source lands, by the rules of `cp -R`, except that missing folders are made. */
export function place({ source, sourceIsFolder, sourceCount, destination, destinationType }: Placement): string {
  const wantsFolder = sourceCount > 1 || (destination.endsWith("/") && !sourceIsFolder);
  if (destinationType === "other" && (wantsFolder || sourceIsFolder)) {
    throw new CliError("ENOTDIR", `ENOTDIR: '${destination}' is not a directory`);
  }
  const name = posix.basename(source);
  const inside = (destinationType === "folder" || wantsFolder) && name !== "..";
  return inside ? posix.join(destination, name) : destination;
}

/** The last of several arguments is the destination. */
export function splitOperands(operands: string[]): { sources: string[]; destination: string } {
  if (operands.length === 1) return { sources: operands, destination: "." };
  return { sources: operands.slice(0, -1), destination: operands.at(-1) ?? "." };
}

import { Refusal } from "../../process/src/errors.ts";
import type { Parsed } from "./tree.ts";

export function parsePerl(_pattern: string, _settings: Record<string, boolean>): Parsed {
  throw new Refusal("this shell has no Perl patterns");
}

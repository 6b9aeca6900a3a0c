import { cut } from "../bytes.ts";
import { fatal, unsupported } from "../errors.ts";
import type { Config } from "../store/config.ts";

/** `+FROM:TO`. Each side may have one `*`. */
export interface Refspec {
  force: boolean;
  from: string;
  to: string | undefined;
}

export function parseRefspec(text: string): Refspec {
  if (text.startsWith("^") || /^\+?:$/.test(text)) throw unsupported(`the refspec ${text}`);
  const [from, to] = cut(text.replace(/^\+/, ""), ":");
  if (to && from.includes("*") !== to.includes("*")) throw fatal(`invalid refspec '${text}'`);
  return { force: text.startsWith("+"), from, to: to || undefined };
}

export const refspecsOf = (config: Config, remote: string): Refspec[] =>
  config.all(`remote.${remote}.fetch`).map(parseRefspec);

/** What `ref` becomes, if it matches `pattern`. */
export function mapRef(ref: string, pattern: string, to: string | undefined): string | undefined {
  const [start, end] = cut(pattern, "*");
  if (end === undefined) return ref === pattern ? to : undefined;
  const matches = ref.length >= start.length + end.length && ref.startsWith(start) && ref.endsWith(end);
  return matches ? to?.replace("*", () => ref.slice(start.length, ref.length - end.length)) : undefined;
}

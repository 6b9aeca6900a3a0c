/** The files that `dws serve` reads its network policy and the values to mask from. */
import { readFile } from "node:fs/promises";
import * as z from "zod";
import { parsePattern } from "../../../exec/src/network/patterns.ts";
import { CliError, codeOf, messageOf, usageError } from "../errors.ts";

const POLICY = z.strictObject({
  allow: z.array(z.string()),
  credentials: z.record(z.string(), z.record(z.string().regex(/^[\w-]+$/), z.string().regex(/^[ -~]+$/))).optional(),
});

export type Policy = z.infer<typeof POLICY>;

const read = (path: string): Promise<string> =>
  readFile(path, "utf8").catch((error: unknown) => {
    const code = codeOf(error) ?? "EIO";
    throw new CliError(code, `cannot read ${path} (${code})`);
  });

export async function readPolicy(path: string): Promise<Policy> {
  const policy = parsePolicy(path, await read(path));
  try {
    for (const entry of policy.allow) if (entry !== "*") parsePattern(entry, "allow", true);
    for (const entry of Object.keys(policy.credentials ?? {})) parsePattern(entry, "credentials", false);
  } catch (error) {
    throw usageError(`${path}: ${messageOf(error)}`);
  }
  return policy;
}

function parsePolicy(path: string, text: string): Policy {
  try {
    return POLICY.parse(JSON.parse(text));
  } catch {
    // The parser's own message could quote a secret.
    throw usageError(`${path} must be JSON like {"allow": ["HOST"], "credentials": {"HOST": {"HEADER": "VALUE"}}}`);
  }
}

export async function readSecrets(path: string): Promise<string[]> {
  const values = (await read(path)).split(/\r?\n/).filter(Boolean);
  if (values.length > 256) throw usageError(`${path} may have at most 256 lines`);
  if (values.some(({ length }) => length < 4)) throw usageError(`each line of ${path} must have at least 4 characters`);
  return values;
}

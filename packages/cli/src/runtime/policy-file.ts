/** The files that `dws serve` reads its network policy and the values to mask from. */
import { readFile } from "node:fs/promises";
import * as z from "zod";
import { CliError, codeOf, usageError } from "../errors.ts";

const POLICY = z.strictObject({
  allow: z.array(z.string()),
  credentials: z.record(z.string(), z.record(z.string(), z.string())).optional(),
});

export type Policy = z.infer<typeof POLICY>;

const read = (path: string): Promise<string> =>
  readFile(path, "utf8").catch((error: unknown) => {
    const code = codeOf(error) ?? "EIO";
    throw new CliError(code, `cannot read ${path} (${code})`);
  });

export async function readPolicy(path: string): Promise<Policy> {
  const text = await read(path);
  try {
    return POLICY.parse(JSON.parse(text));
  } catch {
    // The parser's own message could quote a secret.
    throw usageError(`${path} must be JSON like {"allow": ["HOST"], "credentials": {"HOST": {"HEADER": "VALUE"}}}`);
  }
}

export async function readSecrets(path: string): Promise<string[]> {
  const values = (await read(path)).split(/\r?\n/).filter(Boolean);
  if (values.some(({ length }) => length < 4)) throw usageError(`each line of ${path} must have at least 4 characters`);
  return values;
}

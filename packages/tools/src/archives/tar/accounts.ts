/** The owners that --owner and --group can name: the shell's user, and those that every Debian system has. */
import { Refusal } from "../../../../process/src/errors.ts";

const SHARED = { root: 0, daemon: 1, bin: 2, sys: 3, "www-data": 33, user: 1000 };
const ACCOUNTS = { owner: { ...SHARED, nobody: 65_534 }, group: { ...SHARED, staff: 50, users: 100, nogroup: 65_534 } };
/** From here on Debian gives out no numbers of its own, but for nobody's. */
const FIRST_FREE_ID = 1000;

/** Reads `NAME`, `ID` or `NAME:ID`. */
export function accountOf(kind: keyof typeof ACCOUNTS, given = "user"): [name: string, id: number] {
  const [, name, digits] = /^(?:([^:]*):)?(\d+)$/.exec(given) ?? [];
  const id = Number(digits);
  if (name) return [name, id];
  const known = Object.entries(ACCOUNTS[kind]).find((account) => account[0] === given || account[1] === id);
  if (known) return known;
  if (id > FIRST_FREE_ID && id < 2 ** 32) return ["", id];
  throw new Refusal(`this shell does not know the account ${given}; give it as NAME:ID`);
}

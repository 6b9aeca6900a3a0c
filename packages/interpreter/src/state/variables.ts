/** Where variables are kept. What reading and assigning mean is in values.ts. */
import { Refusal } from "../../../process/src/errors.ts";
import { MAX_DATA_BYTES } from "../../../process/src/protocol.ts";
import { type AssociativeArray, type IndexedArray, inHashOrder } from "./arrays.ts";

/** About what a map spends on an entry, in bytes. */
const ENTRY_SIZE = 50;
/** The sizes that bash's tables of variables start with. */
const BUCKETS = { global: 1024, function: 4, command: 4 };

export interface Variable {
  /** Undefined if it is only declared. */
  value: string | IndexedArray | AssociativeArray | undefined;
  /** The letters of `declare`'s options. */
  flags: string;
  /** Only this owner may change it in place. A subshell shares its parent's variables until it changes them. */
  owner?: object;
}

/** A function's locals, the assignments before a command, or the globals. */
export class Scope extends Map<string, Variable> {
  /** What `local -` puts back when the function returns. */
  savedOptions: Set<string> | undefined;
  /** What the assignments stand before. */
  command: "function" | "script" | undefined;
  /** Whether `local` has used it. */
  declared = false;

  constructor(
    readonly kind: "global" | "function" | "command",
    entries?: Iterable<[string, Variable]>,
  ) {
    super(entries);
  }
}

export function changeFlags(variable: Variable, added: string, removed = ""): void {
  variable.flags = [..."aAinrtxclu"]
    .filter((flag) => added.includes(flag) || (variable.flags.includes(flag) && !removed.includes(flag)))
    .join("");
}

export class Variables {
  readonly global: Scope;
  /** The innermost last. */
  readonly scopes: Scope[];
  private owner = {};
  private unchecked = 0;

  constructor(private readonly parent?: Variables) {
    this.scopes = parent?.scopes.map((scope) => Object.assign(new Scope(scope.kind, scope), scope)) ?? [];
    this.global = this.scopes[0] ??= new Scope("global");
  }

  /** The scope of the function that is running. */
  get local(): Scope | undefined {
    return this.scopes.findLast(({ kind }) => kind === "function");
  }

  /** Stops changing in place, before a subshell that its parent does not wait for. */
  share(): void {
    for (let variables: Variables | undefined = this; variables; variables = variables.parent) variables.owner = {};
  }

  scopeOf(name: string): Scope | undefined {
    for (let i = this.scopes.length - 1; i >= 0; i--) if (this.scopes[i]?.has(name)) return this.scopes[i];
    return undefined;
  }

  get(name: string): Readonly<Variable> | undefined {
    return (this.scopes.length === 1 ? this.global : this.scopeOf(name))?.get(name);
  }

  /** The value of a plain variable. */
  text(name: string): string | undefined {
    const value = this.get(name)?.value;
    return typeof value === "string" ? value : undefined;
  }

  /** A variable that may be changed. It is made if it is missing. */
  edit(name: string, scope = this.scopeOf(name) ?? this.global): Variable {
    const found = scope.get(name);
    if (found?.owner === this.owner) return found;
    const value = typeof found?.value === "object" ? found.value.copy() : found?.value;
    const variable = { value, flags: found?.flags ?? "", owner: this.owner };
    scope.set(name, variable);
    return variable;
  }

  /** Counts what is stored, and now and then checks that all of it fits in memory. */
  grow(characters: number): void {
    this.unchecked += characters + ENTRY_SIZE;
    if (this.unchecked < MAX_DATA_BYTES / 4) return;
    this.unchecked = 0;
    let size = 0;
    for (const scope of this.scopes) {
      for (const { value = "" } of scope.values()) {
        size += typeof value === "string" ? 3 * ENTRY_SIZE + value.length : ENTRY_SIZE * value.size + value.characters;
      }
    }
    if (size > 2 * MAX_DATA_BYTES) throw new Refusal("the script's variables are too large for this shell's memory");
  }

  names(): string[] {
    return [...new Set(this.scopes.flatMap((scope) => [...scope.keys()]))].sort();
  }

  /** In bash's order, which `env` shows. A local that is not exported does not hide an outer variable from programs. */
  exported(): Map<string, string> {
    const env = new Map<string, string>();
    for (const scope of this.scopes.toReversed()) {
      const own = new Map<string, string>();
      for (const [name, { value, flags }] of scope)
        if (typeof value === "string" && flags.includes("x") && !env.has(name)) own.set(name, value);
      for (const name of inHashOrder(own.keys(), BUCKETS[scope.kind])) env.set(name, own.get(name) ?? "");
    }
    return env;
  }
}

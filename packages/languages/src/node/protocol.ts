/** What the host (this folder) and the library inside QuickJS (guest/) say to each other, as JSON. */

export const NODE_VERSION = "20.19.0";

export interface Start {
  /** The script's absolute path as it was given. Without one, `source` is the program. */
  script?: string;
  source?: string;
  /** What Node calls a program that has no file. */
  label: "[eval]" | "[stdin]";
  inputType?: string;
  print: boolean;
  check: boolean;
  warnings: boolean;
  preload: string[];
  execArgv: string[];
  args: string[];
  env: Record<string, string>;
  cwd: string;
  umask: number;
  seed: number[];
}

/** An error that the guest throws as its own. */
export interface Failure {
  name: string;
  message: string;
  code?: string;
}

export type Reply = { value?: unknown } | { failure: Failure };

/** JSON lacks these, and `Intl` is given them. */
export interface Unusual {
  unusual: "undefined" | "number" | "bigint";
  text: string;
}

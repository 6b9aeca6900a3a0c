import * as z from "zod";
import { checkOptions } from "../../core/src/options.ts";
import type { ContainerHost } from "./instance.ts";

export interface ContainerBackendOptions {
  /** The Durable Object's own `ctx`. */
  ctx: ContainerHost;
  /** The default is "sandbox". */
  id?: string;
  description?: string;
  /** The container's environment, which every command inherits. */
  env?: Record<string, string>;
  /** How long the container stays up after its last use. The default is ten minutes, and the most five hours. */
  idleMs?: number;
  /** Globs of paths that stay on the container's disk, and are lost with it. */
  local?: string[];
  /** Whether the container can reach the internet. The default is true. The workspace's `network` wins over it. */
  internet?: boolean;
  /** How long the container has to start and dial in. The default is two minutes. */
  startTimeoutMs?: number;
  /** What starts `wsd` in the image. The daemon's flags are added to it. */
  entrypoint?: string[];
  /** Further options for `ctx.container.start()`, such as `image`, `instance` and `labels`. */
  start?: Record<string, unknown>;
}

const MINUTE_MS = 60_000;
const word = z.string().regex(/^[^\0]+$/, "must be text with no NUL in it");

const setBy = (option: string) => z.never(`the backend sets this; use its option \`${option}\``).optional();

const schema = z.strictObject({
  ctx: z.custom<ContainerHost>((ctx) => Boolean((ctx as ContainerHost)?.id), "must be the Durable Object's ctx"),
  id: word.max(128).default("sandbox"),
  description: z.string().optional(),
  env: z.record(z.string().regex(/^[^=\0]+$/), z.string().regex(/^[^\0]*$/, "must have no NUL in it")).default({}),
  idleMs: z
    .number()
    .positive()
    .max(300 * MINUTE_MS)
    .default(10 * MINUTE_MS),
  local: z.array(word).default([]),
  internet: z.boolean().default(true),
  startTimeoutMs: z
    .number()
    .positive()
    .max(60 * MINUTE_MS)
    .default(2 * MINUTE_MS),
  // With -s, tini reaps orphans also where the platform puts the image's own ENTRYPOINT in front of this.
  entrypoint: z.array(word).min(1).default(["tini", "-s", "--", "wsd"]),
  start: z
    .looseObject({ entrypoint: setBy("entrypoint"), env: setBy("env"), enableInternet: setBy("internet") })
    .default({}),
});

export type Settings = z.infer<typeof schema>;

export function settingsOf(options: ContainerBackendOptions): Settings {
  return checkOptions("ContainerBackend", schema, options);
}

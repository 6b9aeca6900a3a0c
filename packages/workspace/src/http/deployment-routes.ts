/** What `dws verify` cannot learn through the other routes. */
import type { Core } from "../../../core/src/core.ts";
import { NO_OPTIONS } from "../../../core/src/options.ts";
import { json, type Route, type RouteCall, readJson } from "../../../core/src/route.ts";
import { within } from "../../../core/src/within.ts";

export interface Deployment {
  /** It is new whenever the object has left memory. */
  run: string;
  /** Which of these options the workspace has. */
  ctx: boolean;
  bucket: boolean;
  namespace: boolean;
}

const ALARM = "probe";
const PATIENCE_MS = 30_000;

export function deploymentRoutes(core: Core): Route[] {
  let run: string | undefined;
  const waiting = new Set<(rang: true) => void>();
  core.alarms.on(ALARM, () => {
    for (const resolve of waiting) resolve(true);
    waiting.clear();
  });

  function describe(): Response {
    const { ctx, bucket, namespace } = core.options;
    run ??= crypto.randomUUID();
    return json({ run, ctx: !!ctx, bucket: !!bucket, namespace: !!namespace } satisfies Deployment);
  }

  async function ring({ request }: RouteCall): Promise<Response> {
    await readJson(request, NO_OPTIONS);
    const rung = new Promise<true>((resolve) => waiting.add(resolve));
    await core.alarms.set(ALARM, core.store.now());
    return json({ rang: (await within(PATIENCE_MS, rung)) ?? false });
  }

  return [
    { method: "GET", path: "/deployment", right: "admin", handle: describe },
    { method: "POST", path: "/deployment/alarm", right: "admin", handle: ring },
  ];
}

/** A Worker on a platform that is harsher than production. The containers are those of the container backend's tests. */
import { DurableObject } from "cloudflare:workers";
import { ContainerBackend } from "../../packages/container/src/index.ts";
import { withWorkspace } from "../../packages/workspace/src/index.ts";
import { workerdRuntime } from "../../packages/workspace/src/workerd/runtime.ts";
import containers, { machines, standIn } from "../../packages/workspace/test/container/worker.ts";
import { seeded } from "../../packages/wsd/test/simulator/random.ts";
import { runJob } from "./job.ts";
import { strictBucket } from "./strict-bucket.ts";

export { WorkspaceGateway } from "../../packages/container/src/index.ts";

/** A thousandth of the paid plan's subrequests, and a tenth of its processor time. */
const LIMITS = { subrequests: 10, cpuMs: 3000 };
workerdRuntime.limits = LIMITS;

/** By workspace name: what the platform keeps of it, which outlasts each run of the object. */
const tenants = new Map();

/** Resets the object in the middle of whatever it does, once `resetIn` more statements have run. */
function resettable(ctx, tenant) {
  const { storage } = ctx;
  const { sql } = storage;
  const passed = ["transactionSync", "getAlarm", "setAlarm", "deleteAlarm", "list", "deleteAll"];
  return {
    ...Object.fromEntries(passed.map((name) => [name, storage[name].bind(storage)])),
    sql: {
      get databaseSize() {
        return sql.databaseSize;
      },
      exec(...statement) {
        // An order to the platform is the runtime's to carry, and a reset would not lose it.
        if (--tenant.resetIn < 0 && !machines.get(ctx.id.name)?.orders) {
          tenant.resetIn = Number.POSITIVE_INFINITY;
          tenant.seen.resets++;
          ctx.abort("Durable Object reset because its code was updated.");
        }
        return sql.exec(...statement);
      },
    },
  };
}

export class Project extends withWorkspace(DurableObject, (ctx, env) => {
  const tenant = tenants.get(ctx.id.name);
  const host = { id: ctx.id, container: standIn(ctx.id.name, env), exports: { WorkspaceGateway: (given) => given } };
  return {
    token: "secret",
    storage: resettable(ctx, tenant),
    bucket: strictBucket(tenant, LIMITS.subrequests),
    backends: [new ContainerBackend({ ctx: host })],
  };
}) {
  constructor(ctx, env) {
    super(ctx, env);
    const tenant = tenants.get(ctx.id.name);
    tenant.subrequests = 0;
    // Only these renew the budget. Production does so for a call of `stub()` too.
    for (const event of ["fetch", "alarm", "webSocketMessage"]) {
      const handle = this[event].bind(this);
      this[event] = (...args) => {
        tenant.subrequests = 0;
        return handle(...args);
      };
    }
  }
}

export class Another extends DurableObject {}

export default {
  async fetch(request, env, ctx) {
    const [, kind, name] = new URL(request.url).pathname.split("/");
    if (kind === "objects") return Response.json(tenants.get(name).objects.size);
    if (kind !== "job") return containers.fetch(request, env, ctx);
    const { seed, ...job } = await request.json();
    const seen = { resets: 0, bucketFaults: 0, overBudget: 0, signals: 0 };
    const tenant = { random: seeded(seed), objects: new Map(), resetIn: Number.POSITIVE_INFINITY, seen };
    tenants.set(name, tenant);
    const random = seeded(seed + 0x10000);

    /** Plans the faults of one attempt at a step. Resolves, once called again, when they are over. */
    function disturb(attempt) {
      const odds = attempt < 2 ? 1 : 0;
      if (random.chance(0.3 * odds)) tenant.resetIn = random.below(random.pick([20, 200]));
      const [signal, afterMs] = [random.pick([9, 9, 15]), random.below(random.pick([60, 900]))];
      if (!random.chance(0.25 * odds)) return () => {};
      let sent;
      const timer = setTimeout(() => {
        if (!machines.get(name)?.running) return;
        seen.signals++;
        const body = JSON.stringify({ action: "signal", name, signal });
        sent = env.PLATFORM.fetch("http://platform/", { method: "POST", body });
      }, afterMs);
      return () => {
        clearTimeout(timer);
        return sent;
      };
    }

    try {
      const done = await runJob(env.PROJECT.getByName(name), job, disturb);
      return Response.json({ ...done, seen });
    } catch (error) {
      return Response.json({ error: error.stack, seen });
    } finally {
      tenant.resetIn = Number.POSITIVE_INFINITY;
    }
  },
};

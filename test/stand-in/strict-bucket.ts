/** R2 on a bad day, in memory: passing errors before or after the work, one write a second for a key, and short pages. */
const ERRORS = ["We encountered an internal error. Please try again. (10001)", "Service unavailable (10043)"];
const FAULT_ODDS = 0.1;
const KEY_REST_MS = 1000;
const PAGE = 5;

export function strictBucket(tenant, maxSubrequests) {
  const { random, objects, seen } = tenant;
  tenant.writtenAt ??= new Map();

  async function request(method, work) {
    if (++tenant.subrequests > maxSubrequests) {
      seen.overBudget++;
      throw new Error("Too many subrequests.");
    }
    await scheduler.wait(random.below(10));
    if (!random.chance(FAULT_ODDS)) return work();
    seen.bucketFaults++;
    if (random.chance(0.3)) work();
    throw new Error(`${method}: ${random.pick(ERRORS)}`);
  }

  return {
    get: (key) =>
      request("get", () => {
        const bytes = objects.get(key);
        return bytes ? { arrayBuffer: async () => bytes.slice().buffer } : null;
      }),
    put: (key, value) =>
      request("put", () => {
        if (Date.now() - tenant.writtenAt.get(key) < KEY_REST_MS) {
          throw new Error("put: Reduce your concurrent request rate for the same object. (10058)");
        }
        tenant.writtenAt.set(key, Date.now());
        objects.set(key, new Uint8Array(value));
      }),
    delete: (keys) =>
      request("delete", () => {
        for (const key of keys) objects.delete(key);
      }),
    list: ({ prefix, cursor = "" }) =>
      request("list", () => {
        const rest = [...objects.keys()].filter((key) => key.startsWith(prefix) && key > cursor).sort();
        const page = rest.slice(0, PAGE).map((key) => ({ key, size: objects.get(key).length }));
        return { objects: page, truncated: rest.length > PAGE, cursor: page.at(-1)?.key };
      }),
  };
}

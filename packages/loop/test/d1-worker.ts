import { DurableObject } from "cloudflare:workers";
import { withWorkspace } from "../../workspace/src/index.ts";
import { copyToD1 } from "../src/d1-copy.ts";

const bytesOf = (value) => new TextEncoder().encode(String(value)).length;

/** The real binding, with production's limits, and with the faults that the test asks for. */
function strict({ DB, TEST }) {
  return {
    prepare: (query) => ({
      bind(...values) {
        if (values.length > 100 || values.some((value) => bytesOf(value) > 2_000_000))
          throw new Error("past D1's limits");
        return DB.prepare(query).bind(...values);
      },
    }),
    async batch(statements) {
      if (statements.length > 50) throw new Error("past D1's limits");
      const fault = await (await TEST.fetch("http://test/")).text();
      if (fault === "refuse") throw new Error("D1 is down");
      await DB.batch(statements);
      if (fault === "lose the reply") throw new Error("the connection was lost");
    },
  };
}

export class Project extends withWorkspace(DurableObject, (ctx, env) => ({
  token: "secret",
  watchers: [
    copyToD1({
      database: strict(env),
      workspace: ctx.id.name,
      kinds: ["sale"],
      when: ({ key }) => key !== "private",
      objects: ["customer"],
    }),
  ],
})) {}

export default {
  fetch: (request, env) => env.PROJECTS.getByName(new URL(request.url).pathname.split("/")[2]).fetch(request),
};

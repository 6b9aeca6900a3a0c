/** The routes. README.md lists them. */
import { getWorkspace, hasToken } from "durable-workspace";
import * as z from "zod";
import type { Env } from "./env.ts";
import { forksOf, JOB, type Job, parseWorkspace, pullOf, TEMPLATE } from "./job.ts";
import { stepsOf } from "./steps.ts";
import { requested } from "./template.ts";

// A container dials its object through this.
export { WorkspaceGateway } from "durable-workspace/backends/container";
export { Project } from "./project.ts";

const REVIEWER = z.strictObject({ name: z.string().regex(/^[^\p{Cc}]{1,100}$/u, "must be up to 100 characters") });
const REVIEW_MS = 24 * 60 * 60_000;

const refuse = (status: number, code: string, message: string) =>
  Response.json({ error: { code, message } }, { status });
const unauthorized = () => refuse(401, "UNAUTHORIZED", "the token is missing or wrong");
const open = (env: Env, name: string) => getWorkspace(env.PROJECTS.getByName(name));

async function withBody<Body>(request: Request, schema: z.ZodType<Body>, use: (body: Body) => Promise<Response>) {
  const json: unknown = await request.json().catch(() => "not JSON");
  const { success, data, error } = schema.safeParse(json);
  return success ? use(data) : refuse(400, "BAD_REQUEST", z.prettifyError(error));
}

async function findJob(env: Env, name: string): Promise<Job | null> {
  using template = await open(env, TEMPLATE);
  return (await template.projections.get<Job | null>(requested.name, { scope: name })).value;
}

/** Sending the same job again does nothing more, so a caller can retry. */
async function requestPull(env: Env, job: Job) {
  using template = await open(env, TEMPLATE);
  await template.events.append({ kind: "requested", scope: job.name, data: job });
  const isOurs = JSON.stringify(await findJob(env, job.name)) === JSON.stringify(job);
  if (!isOurs) return refuse(409, "EEXIST", `${job.name} is the name of a different job`);
  return Response.json({ name: job.name }, { status: 202 });
}

/** Until `open` is done, the pull request's workspace is left alone: a name that is in use cannot be forked onto. */
async function progress(env: Env, name: string) {
  using template = await open(env, TEMPLATE);
  const steps = await stepsOf(template, name);
  if (steps[0]?.phase !== "done") return { isOpen: false, steps };
  using pull = await open(env, pullOf(name));
  return { isOpen: true, steps: [...steps, ...(await stepsOf(pull))] };
}

/** The link signs one browser in. It can read and merge, and can neither run a command nor write a file. */
async function invite(env: Env, origin: string, name: string, actor: string) {
  if (!(await progress(env, name)).isOpen)
    return refuse(409, "EBUSY", `${name} is not open; GET /pulls/${name} says why`);
  using pull = await open(env, pullOf(name));
  const { token } = await pull.grants.create({ can: ["read", "merge"], actor, ttlMs: REVIEW_MS });
  const page = `${origin}/c/${pullOf(name)}/`;
  const init = { method: "POST", headers: { authorization: `Bearer ${token}` } };
  const answer = await env.PROJECTS.getByName(pullOf(name)).fetch(`${page}sign-in-codes`, init);
  if (!answer.ok) return answer;
  return Response.json({ link: `${page}#code=${(await answer.json<{ code: string }>()).code}` });
}

/** A request makes the object that it names, so a stranger may name only those that a job has asked for. */
async function isKnown(env: Env, workspace: string) {
  const name = parseWorkspace(workspace)?.name;
  const job = name && (await findJob(env, name));
  return job ? [pullOf(job.name), ...forksOf(job)].includes(workspace) : workspace === TEMPLATE;
}

export default {
  async fetch(request, env) {
    const { origin, pathname } = new URL(request.url);
    const unset = (["REPO_URL", "MODEL_URL", "MODEL"] as const).filter((setting) => !env[setting]);
    if (unset.length > 0) return refuse(503, "UNAVAILABLE", `set ${unset.join(", ")} in wrangler.jsonc`);
    const isOwner = hasToken(request, env.TOKEN);

    const [, workspace] = /^\/c\/([^/]+)/.exec(pathname) ?? [];
    if (workspace !== undefined) {
      // Only the object can check a reviewer's cookie or a daemon's token.
      const mayPass = isOwner || (await isKnown(env, workspace));
      return mayPass ? env.PROJECTS.getByName(workspace).fetch(request) : unauthorized();
    }

    if (!isOwner) return unauthorized();
    const route = `${request.method} ${pathname}`;
    if (route === "POST /pulls") return withBody(request, JOB, (job) => requestPull(env, job));
    const [, shown] = /^GET \/pulls\/([a-z0-9-]{1,40})$/.exec(route) ?? [];
    const [, name = shown] = /^POST \/pulls\/([a-z0-9-]{1,40})\/reviewers$/.exec(route) ?? [];
    if (name === undefined) return refuse(404, "NO_ROUTE", `there is no ${route}; begin with POST /pulls`);
    if (!(await findJob(env, name))) return refuse(404, "NOT_FOUND", `no job is named ${name}`);
    if (shown) return Response.json({ steps: (await progress(env, name)).steps });
    return withBody(request, REVIEWER, (reviewer) => invite(env, origin, name, reviewer.name));
  },
} satisfies ExportedHandler<Env>;

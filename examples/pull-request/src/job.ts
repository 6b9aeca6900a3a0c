/** What is asked for, and the names of the workspaces that do it. */
import * as z from "zod";

export const JOB = z.strictObject({
  name: z.string().regex(/^[a-z0-9][a-z0-9-]{0,39}$/, "must be up to 40 of a-z, 0-9 and -"),
  title: z.string().regex(/^\S[^\p{Cc}]{0,199}$/u, "must be one line of up to 200 characters"),
  /** One for each agent. */
  tasks: z.array(z.string().trim().min(1).max(10_000)).min(1).max(8),
});
export type Job = z.infer<typeof JOB>;

export const TEMPLATE = "template";
export const pullOf = (name: string) => `pr-${name}`;
export const forksOf = ({ name, tasks }: Job) => tasks.map((_, i) => `${pullOf(name)}.agent-${i + 1}`);
export const branchOf = ({ name }: Job) => `agents/${name}`;

/** The job that a workspace would belong to, and whether it is an agent's. */
export function parseWorkspace(workspace: string) {
  const [, name, agent] = /^pr-([a-z0-9-]{1,40})(\.agent-\d)?$/.exec(workspace) ?? [];
  return name === undefined ? undefined : { name, isAgent: agent !== undefined };
}

/** A workspace with the worker backend, as the README sets it up. PUT stores files, and POST runs a command. */
import { DurableObject } from "cloudflare:workers";
import { getWorkspace, withWorkspace } from "durable-workspace";
import { WorkerBackend } from "durable-workspace/backends/worker";

interface Env {
  LOADER: WorkerLoader;
  PROJECTS: DurableObjectNamespace<Project>;
}

export class Project extends withWorkspace(DurableObject<Env>, (_ctx, env: Env) => ({
  backends: [new WorkerBackend({ loader: env.LOADER })],
})) {}

export default {
  async fetch(request, env) {
    using workspace = await getWorkspace(env.PROJECTS.getByName("bench"));
    if (request.method === "PUT") {
      const { directory, files } = await request.json<{ directory: string; files: [string, string][] }>();
      await workspace.fs.mkdir(directory, { recursive: true });
      for (const [path, text] of files) await workspace.fs.writeFile(path, text);
      return Response.json(null);
    }
    using run = await workspace.shell.exec(await request.text(), { encoding: "utf8" });
    const { exitCode, stdout, stderr } = await run.result();
    return Response.json({ exitCode, stdout, stderr });
  },
} satisfies ExportedHandler<Env>;

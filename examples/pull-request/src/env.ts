import type { Project } from "./project.ts";

/** README.md explains the settings. */
export interface Env {
  PROJECTS: DurableObjectNamespace<Project>;
  LOADER: WorkerLoader;
  /** Only on a laptop, where it starts daemons in place of containers. */
  SANDBOXES?: Fetcher;
  TOKEN?: string;
  REPO_URL: string;
  GIT_TOKEN?: string;
  MODEL_URL: string;
  MODEL: string;
  MODEL_KEY?: string;
  ALLOW: string;
  INSTALL: string;
  LOCKFILE: string;
  TEST: string;
}

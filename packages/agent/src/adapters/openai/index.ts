/** `durable-workspace/agent/openai`: the OpenAI Agents SDK's `SandboxClient`, `Shell` and `Editor`. */
import { Manifest, type ManifestInput, Permissions } from "@openai/agents-core/sandbox";
import { DEFAULT_BUDGET } from "../../bounds.ts";
import { boundedOutput } from "../../exec/report.ts";
import { ROOT, unlessMissing } from "../../paths.ts";
import { refusal } from "../../refusal.ts";
import { ToolError } from "../../tool.ts";
import { applyPatch } from "../../tools/apply-patch.ts";
import { read } from "../../tools/read.ts";
import { type AdapterOptions, Turn, type WorkspaceSource } from "../turn.ts";
import { type CommandArgs, Commands, checkNoUser, describe, type InputArgs } from "./commands.ts";

export type { AdapterOptions, WorkspaceSource };

type Place = { path: string; runAs?: string };
type Outcome = { type: "timeout" } | { type: "exit"; exitCode: number };

function editorOf(turn: Turn) {
  async function apply(header: string, diff = ""): Promise<{ status: "completed" | "failed"; output?: string }> {
    try {
      await turn.tool(applyPatch, {
        patch: `*** Begin Patch\n${header}\n${diff.replace(/\r?\n$/, "")}\n*** End Patch`,
      });
      return { status: "completed" };
    } catch (error) {
      return { status: "failed", output: refusal(error).message };
    }
  }
  return {
    createFile: ({ path, diff }: { path: string; diff: string }) => apply(`*** Add File: ${path}`, diff),
    updateFile: ({ path, diff, moveTo }: { path: string; diff: string; moveTo?: string }) =>
      apply(`*** Update File: ${path}${moveTo ? `\n*** Move to: ${moveTo}` : ""}`, diff),
    deleteFile: ({ path }: { path: string }) => apply(`*** Delete File: ${path}`),
  };
}

/** For `applyPatchTool({ editor })`. */
export const openAiEditor = (workspace: WorkspaceSource, options: AdapterOptions) =>
  editorOf(new Turn("openAiEditor", workspace, options));

/** For `shellTool({ shell })`. */
export function openAiShell(workspace: WorkspaceSource, options: AdapterOptions) {
  const turn = new Turn("openAiShell", workspace, options);
  return {
    async run({
      commands,
      timeoutMs,
      maxOutputLength,
    }: {
      commands: string[];
      timeoutMs?: number;
      maxOutputLength?: number;
    }) {
      const output: { stdout: string; stderr: string; outcome: Outcome }[] = [];
      for (const command of commands) {
        const result = await turn.run(command, { timeoutMs });
        const outcome: Outcome = result.timedOut ? { type: "timeout" } : { type: "exit", exitCode: result.exitCode };
        output.push({ ...boundedOutput(result, maxOutputLength || DEFAULT_BUDGET, { hint: "none" }), outcome });
        if (result.timedOut) break;
      }
      return { output, maxOutputLength };
    },
  };
}

/** The workspace outlasts a run, so an entry is made only if it is missing. Otherwise each run would undo the last one's edits. */
async function materialize(turn: Turn, manifest: Manifest): Promise<void> {
  const entries = [...manifest.iterEntries()];
  const foreign = entries.find(({ entry }) => (entry.type !== "file" && entry.type !== "dir") || entry.group);
  if (manifest.root !== ROOT || manifest.users.length + manifest.groups.length > 0 || foreign) {
    const what = foreign
      ? `the entry ${foreign.logicalPath}`
      : manifest.root !== ROOT
        ? `the root ${manifest.root}`
        : "its users and groups";
    const advice = "Bring a project in with archive.import or git.clone";
    throw new ToolError(
      "ENOTSUP",
      `a manifest can hold only files and directories in ${ROOT}, and not ${what}. ${advice}`,
    );
  }
  for (const { logicalPath, entry } of entries) {
    const path = `${ROOT}/${logicalPath}`;
    const fs = await turn.changing([path]);
    if (await fs.exists(path)) continue;
    const mode = entry.permissions ? new Permissions(entry.permissions).toMode() & 0o7777 : undefined;
    if (entry.type === "file") await turn.write(path, entry.content ?? "", { mode });
    else await fs.mkdir(path, { recursive: true, mode });
  }
}

async function sessionOf(turn: Turn, manifest: Manifest) {
  await materialize(turn, manifest);
  const state = { manifest, workspaceReady: true, environment: await manifest.resolveEnvironment() };
  const commands = new Commands(turn);
  const files = (runAs: string | undefined) => {
    checkNoUser(runAs);
    return turn.fs();
  };
  return {
    state,
    exec: (args: CommandArgs) => commands.start(args, state.environment),
    execCommand: async (args: CommandArgs) => describe(await commands.start(args, state.environment)),
    writeStdin: async (args: InputArgs) => describe(await commands.write(args)),
    // Without this the SDK leaves out `write_stdin`, and a model could never read on from a command that has yielded.
    supportsPty: () => true,
    createEditor(runAs?: string) {
      checkNoUser(runAs);
      return editorOf(turn);
    },
    async viewImage({ path, runAs }: Place) {
      checkNoUser(runAs);
      const { images, binary, note } = await turn.tool(read, { path, limit: 1, raw: true });
      if (!images?.[0])
        throw new ToolError("EINVAL", `${path} cannot be shown as a picture. ${binary ? note : "It is text."}`);
      return { type: "image" as const, image: images[0] };
    },
    async readFile({ path, runAs, maxBytes }: Place & { maxBytes?: number }) {
      return (await (await files(runAs)).readFile(path, { encoding: "bytes", end: maxBytes })).subarray(0, maxBytes);
    },
    async listDir({ path, runAs }: Place) {
      const entries = await (await files(runAs)).readdir(path || ROOT, { withFileTypes: true });
      return entries.map(({ name, path: whole, type }) => ({
        name,
        path: whole.replace(`${ROOT}/`, ""),
        type: type === "file" ? type : type === "directory" ? ("dir" as const) : ("other" as const),
      }));
    },
    pathExists: async (path: string, runAs?: string) => (await files(runAs)).exists(path || ROOT),
    directoryExists: async (path: string, runAs?: string) =>
      (await unlessMissing((await files(runAs)).stat(path || ROOT)))?.type === "directory",
    applyManifest: (more: Manifest) => materialize(turn, more),
    /** The SDK's own memory and skills write their files through this, so it does replace them. */
    async materializeEntry({
      path,
      entry,
      runAs,
    }: Place & { entry: { type: string; content?: unknown } }): Promise<void> {
      checkNoUser(runAs);
      const { content } = entry;
      if (entry.type === "file" && (typeof content === "string" || content instanceof Uint8Array))
        return turn.write(path, content);
      return materialize(turn, new Manifest({ entries: { [path.replace(`${ROOT}/`, "")]: entry } } as ManifestInput));
    },
    /** Ends the commands that the run left going. The files stay. */
    close: () => commands.stop(),
  };
}

/** For the `sandbox.client` of a run. Every session that it makes is the same workspace. */
export function openAiSandbox(workspace: WorkspaceSource, options: AdapterOptions) {
  const turn = new Turn("openAiSandbox", workspace, options);
  return {
    backendId: "durable-workspace",
    async create(args: Manifest | { manifest?: ManifestInput; snapshot?: { type: string } } = {}) {
      if (args instanceof Manifest) return sessionOf(turn, args);
      if (args.snapshot && args.snapshot.type !== "noop") {
        throw new ToolError(
          "ENOTSUP",
          "a workspace keeps its own files, so leave `snapshot` out and use history.snapshot",
        );
      }
      return sessionOf(turn, args.manifest instanceof Manifest ? args.manifest : new Manifest(args.manifest));
    },
  };
}

/** `durable-workspace/agent/waterflow`. WaterFlow is not on npm, so the few types that it wants are declared here. */
import type { DirentData, StatData } from "../../../workspace/src/index.ts";
import { lexical } from "../paths.ts";
import type { AgentTool } from "../toolset.ts";
import { Turn, type TurnOptions, type WorkspaceSource } from "./turn.ts";
import { type TurnToolOptions, turnTools } from "./turn-tools.ts";

export type { TurnOptions, TurnToolOptions, WorkspaceSource };

interface Property {
  type: string;
  description: string;
  items?: Property;
  properties?: Record<string, Property>;
}

interface Signal {
  readonly aborted: boolean;
  readonly reason?: unknown;
  addEventListener(type: "abort", listener: () => void): void;
  removeEventListener(type: "abort", listener: () => void): void;
}

export interface WaterFlowTool {
  id: string;
  name: string;
  description: string;
  category: "file" | "search" | "execute" | "analysis";
  inputSchema: { type: "object"; properties: Record<string, Property>; required?: string[] };
  permissionLevel: "safe" | "moderate" | "dangerous";
  handler(params: Record<string, unknown>, context?: { abortController?: { signal: Signal } }): Promise<string>;
}

const CATEGORIES: Record<string, WaterFlowTool["category"]> = {
  find: "search",
  grep: "search",
  exec: "execute",
  logs: "execute",
  kill: "execute",
  memory: "analysis",
};

type Schema = Partial<Omit<Property, "items" | "properties">> & {
  anyOf?: Schema[];
  items?: Schema;
  properties?: Record<string, Schema>;
};

/** Each of its properties has one type and a description. */
function propertyOf({ anyOf, ...own }: Schema): Property {
  const { type = "string", description = "", items, properties, ...rest } = { ...anyOf?.[0], ...own };
  return {
    ...rest,
    type,
    description,
    ...(items && { items: propertyOf(items) }),
    ...(properties && { properties: propertiesOf(properties) }),
  };
}

const propertiesOf = (schemas: Record<string, Schema> = {}): Record<string, Property> =>
  Object.fromEntries(Object.entries(schemas).map(([name, schema]) => [name, propertyOf(schema)]));

function adapt({ name, description, inputSchema, access, handler, toText }: AgentTool): WaterFlowTool {
  const { properties, required } = inputSchema as { properties?: Record<string, Schema>; required?: string[] };
  return {
    id: name === "memory" ? "builtin:graph_memory" : `workspace:${name}`,
    name,
    description,
    category: CATEGORIES[name] ?? "file",
    inputSchema: { type: "object", properties: propertiesOf(properties), required },
    permissionLevel: name === "exec" ? "dangerous" : access === "read" ? "safe" : "moderate",
    async handler(params, context) {
      const [theirs, ours] = [context?.abortController?.signal, new AbortController()];
      const abort = (): void => ours.abort();
      theirs?.addEventListener("abort", abort);
      if (theirs?.aborted) abort();
      try {
        return toText(await handler(params, ours));
      } finally {
        theirs?.removeEventListener("abort", abort);
      }
    },
  };
}

export async function registerWaterFlowTools(
  registry: { register(tool: WaterFlowTool): unknown },
  workspace: WorkspaceSource,
  options: TurnToolOptions,
): Promise<void> {
  for (const tool of await turnTools("registerWaterFlowTools", workspace, options))
    await registry.register(adapt(tool));
}

const infoOf = (path: string, { type, size, mtimeMs }: StatData | DirentData) => ({
  path,
  name: path.slice(path.lastIndexOf("/") + 1),
  isFile: type === "file",
  isDirectory: type === "directory",
  size,
  modifiedTime: mtimeMs,
  // No time of creation is kept.
  createdTime: mtimeMs,
});

type Encoding = { encoding?: "utf-8" | "binary" };

/** For `platform.fs`. */
export function waterFlowFs(workspace: WorkspaceSource, options: TurnOptions) {
  const turn = new Turn("waterFlowFs", workspace, options);

  async function writeFile(
    path: string,
    data: string | ArrayBuffer,
    { encoding, append }: Encoding & { append?: boolean } = {},
  ): Promise<void> {
    const flag = append ? "a" : "w";
    if (typeof data !== "string") return turn.write(path, new Uint8Array(data), { flag });
    return turn.write(path, encoding === "binary" ? Uint8Array.from(data, (char) => char.charCodeAt(0)) : data, {
      flag,
    });
  }

  return {
    /** As in Node, `end` is the last byte. */
    async readFile(
      path: string,
      { encoding, start, end }: Encoding & { start?: number; end?: number } = {},
    ): Promise<string | ArrayBuffer> {
      if (encoding !== "binary" && start === undefined && end === undefined) return turn.readText(path);
      const bytes = await (await turn.fs()).readFile(path, { encoding: "bytes", start, end });
      return encoding === "binary" ? new Uint8Array(bytes).buffer : new TextDecoder().decode(bytes);
    },
    writeFile,
    appendFile: (path: string, data: string, given?: Encoding) => writeFile(path, data, { ...given, append: true }),
    deleteFile: async (path: string) => (await turn.changing([path], { follow: false })).unlink(path),
    exists: async (path: string) => (await turn.fs()).exists(path),
    stat: async (path: string) => infoOf(lexical(path), await (await turn.fs()).stat(path)),
    readdir: async (path: string) =>
      (await (await turn.fs()).readdir(path, { withFileTypes: true })).map((entry) => infoOf(entry.path, entry)),
    mkdir: async (path: string, recursive = false): Promise<void> =>
      void (await (await turn.changing([path])).mkdir(path, { recursive })),
    async rmdir(path: string, recursive = false): Promise<void> {
      const fs = await turn.changing([path], { follow: false });
      return recursive ? fs.rm(path, { recursive }) : fs.rmdir(path);
    },
    copy: async (from: string, to: string) => (await turn.changing([to])).cp(from, to, { recursive: true }),
    move: async (from: string, to: string) => (await turn.changing([from, to], { follow: false })).rename(from, to),
  };
}

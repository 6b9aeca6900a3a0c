/** `node drive.mjs BLOCK URL TOKEN` runs one block of docs/reference/frameworks.md, and prints the tool results that its model was given. */
import { connect } from "durable-workspace/client";
import { PROGRAM, RUN, SERVER, scriptedModel } from "./script.mjs";

const [block, url, token] = process.argv.slice(2);
let seen;
const keep = (results) => {
  seen = results;
};
const CREATE = `+${PROGRAM}`;
const UPDATE = "@@\n-café\n+thé\n";

async function openAiModel(items) {
  const { ScriptedModel, assistantMessage, modelResponder } = await import("@openai/agents-core/testing");
  const last = modelResponder(({ request }) => {
    keep(JSON.stringify(request.input.filter(({ type }) => /_(result|output)$/.test(type))));
    return [assistantMessage("Done.")];
  });
  return new ScriptedModel([...items.map((item, i) => [{ callId: `call-${i}`, status: "completed", ...item }]), last]);
}
const called = (name, input) => ({ type: "function_call", name, arguments: JSON.stringify(input) });
const patched = (type, path, diff) => ({ type: "apply_patch_call", operation: { type, path, diff } });
const PATCHES = [patched("create_file", "src/sum.cjs", CREATE), patched("update_file", "wide.txt", UPDATE)];

const MODELS = {
  "ai-sdk": () =>
    scriptedModel(
      [
        ["write", { path: "src/sum.cjs", content: PROGRAM }],
        ["exec", { command: RUN }],
        ["read", { path: "out.txt" }],
        ["read", { path: "shot.png" }],
        ["edit", { path: "wide.txt", oldText: "café", newText: "thé" }],
      ],
      keep,
    ),
  openai: () =>
    openAiModel([
      ...PATCHES,
      called("exec_command", { cmd: RUN, yield_time_ms: 60_000 }),
      called("exec_command", { cmd: "cat", tty: true, yield_time_ms: 0 }),
      called("write_stdin", { session_id: 2, chars: "typed\n\x04", yield_time_ms: 60_000 }),
      called("exec_command", { cmd: "cat out.txt", yield_time_ms: 60_000 }),
      called("exec_command", { cmd: "sleep 600", yield_time_ms: 0 }),
      called("view_image", { path: "shot.png" }),
    ]),
  "openai-2": () => openAiModel([...PATCHES, { type: "shell_call", action: { commands: [RUN, "cat out.txt"] } }]),
  mastra() {
    const pidIn = (results) => /PID: ([\w-]+)/.exec(results)?.[1];
    const calls = [
      ["write_file", { path: "src/sum.cjs", content: PROGRAM }],
      ["execute_command", { command: RUN }],
      ["read_file", { path: "out.txt" }],
      ["read_file", { path: "shot.png" }],
      ["read_file", { path: "wide.txt" }],
      ["edit_file", { path: "wide.txt", old_string: "café", new_string: "thé" }],
      ["list_files", { path: "." }],
      ["grep", { pattern: "thé" }],
      ["execute_command", { command: SERVER, background: true }],
      ["execute_command", { command: "until [ -e server.txt ]; do sleep 0.1; done" }],
      (results) => ["mastra_workspace_kill_process", { pid: pidIn(results) }],
    ];
    const named = (call) => (Array.isArray(call) ? [`mastra_workspace_${call[0]}`, call[1]] : call);
    return scriptedModel(calls.map(named), keep);
  },
  async deepagents() {
    const [{ fakeModel }, { AIMessage }] = await Promise.all([
      import("@langchain/core/testing"),
      import("@langchain/core/messages"),
    ]);
    const calls = [
      ["write_file", { file_path: "/workspace/src/sum.cjs", content: PROGRAM }],
      ["execute", { command: RUN }],
      ["read_file", { file_path: "/workspace/out.txt" }],
      ["read_file", { file_path: "/workspace/shot.png" }],
      ["edit_file", { file_path: "/workspace/wide.txt", old_string: "café", new_string: "thé" }],
      ["glob", { pattern: "**/*.cjs" }],
      ["execute", { command: "seq 40000" }],
      ["grep", { pattern: "20202", path: "/large_tool_results", output_mode: "content" }],
    ];
    return calls
      .reduce((model, [name, args]) => model.respondWithTools([{ name, args }]), fakeModel())
      .respond((messages) => {
        keep(JSON.stringify(messages.filter(({ type }) => type === "tool").map(({ content }) => content)));
        return new AIMessage("Done.");
      });
  },
};

const ws = await connect({ url, token });
Object.assign(globalThis, { ws, turnId: "turn-1", prompt: "Add two and three.", model: await MODELS[block]() });
await import(`./${block}.ts`);
console.log(seen);
await ws.close();

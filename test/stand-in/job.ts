/** An agent's job, as a Worker's own code does it: through one stub, and handling only the errors that the docs name. */
import { errorCode, getWorkspace } from "../../packages/workspace/src/index.ts";

export async function runJob(object, { steps, runs }, disturb) {
  using workspace = await getWorkspace(object);
  const commands = [];

  async function disturbed(attempt, work) {
    const calm = disturb(attempt);
    try {
      return await work();
    } finally {
      await calm();
    }
  }

  /** For a call that does no harm when it is made twice. */
  async function repeatable(work) {
    for (let attempt = 0; ; attempt++) {
      try {
        return await disturbed(attempt, work);
      } catch (error) {
        if (errorCode(error) !== "OUTCOME_UNKNOWN") throw error;
      }
    }
  }

  async function undo(exec) {
    const { conflicts } = await repeatable(() => workspace.history.undo({ exec }));
    if (conflicts.length > 0) throw new Error(`the undo of ${exec} left ${JSON.stringify(conflicts)}`);
  }

  async function run(name, script) {
    for (let attempt = 0; ; attempt++) {
      const id = `${name}-${attempt}`;
      try {
        const { exitCode, stderr } = await disturbed(attempt, async () => {
          const command = await workspace.shell.exec(`echo ${id} >> ${runs}\n${script}`, { id, encoding: "utf8" });
          return command.result();
        });
        if (exitCode !== 0) throw new Error(`${id} exited with ${exitCode}: ${stderr}`);
        commands.push({ id });
        return id;
      } catch (error) {
        if (errorCode(error) !== "BACKEND_LOST") throw error;
        commands.push({ id, lost: true });
        await undo(id);
      }
    }
  }

  for (const { name, script, path, content, undone } of steps) {
    if (script === undefined) await repeatable(() => workspace.fs.writeFile(path, content));
    else if (undone) await undo(await run(name, script));
    else await run(name, script);
  }
  await repeatable(() => workspace.history.gc({ graceMs: 0 }));
  return { commands, problems: (await repeatable(() => workspace.history.fsck())).problems };
}

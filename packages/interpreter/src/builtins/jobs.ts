/** Background jobs, signals and traps. */
import { Refusal } from "../../../process/src/errors.ts";
import { SIGTERM, sleep, unlessKilled } from "../../../process/src/signals.ts";
import { ShellError } from "../state/errors.ts";
import type { Job, Shell } from "../state/shell.ts";
import type { TaskTable } from "../state/tasks.ts";
import { DEATHS } from "../state/traps.ts";
import { assign } from "../state/values.ts";
import { printHead } from "../syntax/print.ts";
import { singleQuoted } from "../syntax/quoting.ts";
import { type Builtin, type BuiltinCall, UsageError } from "./builtin.ts";
import { unsetVariable } from "./declare.ts";
import { SIGNAL_NAMES, signalNumber, signalTable } from "./signals.ts";

const PSEUDO_SIGNALS = ["DEBUG", "ERR", "RETURN"];

const listed = (shell: Shell): Job[] => shell.jobs.filter(({ number }) => number > 0);

function jobNamed(shell: Shell, text: string, status = 1): Job {
  const jobs = listed(shell);
  const name = text.replace(/^%/, "");
  const isNamed = ({ number, command }: Job): boolean => {
    if (/^\d+$/.test(name)) return number === Number(name);
    return name.startsWith("?") ? printHead(command).includes(name.slice(1)) : printHead(command).startsWith(name);
  };
  const job = /^[%+]?$/.test(name) ? jobs.at(-1) : name === "-" ? (jobs.at(-2) ?? jobs.at(-1)) : jobs.find(isNamed);
  if (!job) throw new ShellError(`${text}: no such job`, "builtin", status);
  return job;
}

/** Gives the status of a `wait` that a trapped signal has cut short. */
async function waitUnlessTrapped(shell: Shell, work: Promise<unknown>): Promise<number | undefined> {
  const { task } = shell;
  const woken = new Promise<void>((resolve) => (task.wake = resolve));
  if (task.pending.length === 0) await shell.waitFor(unlessKilled(Promise.race([work, woken]), task.signal));
  task.wake = undefined;
  return task.pending[0] && 128 + task.pending[0];
}

function waitedJob({ shell }: BuiltinCall, operand: string): Job {
  if (!/^(%|\d+$)/.test(operand)) throw new ShellError(`\`${operand}': not a pid or valid job spec`);
  const job = operand.startsWith("%")
    ? jobNamed(shell, operand, 127)
    : shell.jobs.find(({ task }) => task.pid === Number(operand));
  if (job?.parent !== shell.task) throw new ShellError(`pid ${operand} is not a child of this shell`, "builtin", 127);
  return job;
}

const wait: Builtin = {
  usage: "[-fn] [-p var] [id ...]",
  options: "fnp:",
  async run(call) {
    const { shell, operands } = call;
    const variable = call.value("p");
    if (variable !== undefined) unsetVariable(shell, { name: variable });
    const own = shell.jobs.filter(({ parent }) => parent === shell.task);
    const collect = (job: Job): number => {
      job.number = 0;
      if (variable !== undefined) assign(shell, variable, String(job.task.pid));
      return job.status ?? 0;
    };
    if (call.has("n")) {
      const jobs = operands.length === 0 ? own : [];
      await call.each((operand) => jobs.push(waitedJob(call, operand)));
      const waited = jobs.filter(({ number }) => number > 0);
      if (waited.length === 0) return 127;
      const trapped = await waitUnlessTrapped(shell, Promise.race(waited.map(({ ended }) => ended)));
      const done = waited.find(({ status }) => status !== undefined);
      return trapped ?? (done && collect(done));
    }
    if (operands.length === 0) {
      const waited = own.filter(({ number, task }) => number > 0 || task.pid === shell.lastBackground);
      const trapped = await waitUnlessTrapped(shell, Promise.all(waited.map(({ ended }) => ended)));
      if (!trapped) shell.jobs = [];
      return trapped ?? 0;
    }
    await call.each(async (operand) => {
      const job = waitedJob(call, operand);
      call.status = (await waitUnlessTrapped(shell, job.ended)) ?? collect(job);
      const death = job.task.killed && DEATHS[call.status];
      if (death && death !== "Interrupt" && death !== "Terminated") {
        await shell.complain(`${job.task.pid} ${death.padEnd(24)}${printHead(job.command)}`);
      }
    });
    return call.status;
  },
};

const jobs: Builtin = {
  usage: "[-lprs] [jobspec ...]",
  options: "lnprsx",
  refused: "nx",
  async run(call) {
    const { shell, operands } = call;
    const all = listed(shell);
    const show = async (job: Job): Promise<void> => {
      const { number, status, task, command } = job;
      if (call.has("s") || (call.has("r") && status !== undefined)) return;
      if (call.has("p")) return call.printLines([String(task.pid)]);
      const mark = job === all.at(-1) ? "+" : job === all.at(-2) ? "-" : " ";
      const state =
        status === undefined ? "Running" : status === 0 ? "Done" : (task.killed && DEATHS[status]) || `Exit ${status}`;
      const text = printHead(command) + (status === undefined ? " &" : "");
      await call.printLines([`[${number}]${mark} ${call.has("l") ? task.pid : ""} ${state.padEnd(24)}${text}`]);
      if (status !== undefined && job.parent === shell.task) job.number = 0;
    };
    if (operands.length > 0) await call.each((operand) => show(jobNamed(shell, operand)));
    else for (const job of all) await show(job);
  },
};

const disown: Builtin = {
  usage: "[-h] [-ar] [jobspec ... | pid ...]",
  options: "har",
  async run(call) {
    const { shell, operands } = call;
    const forget = (job: Job): void => {
      if (!call.has("h")) shell.jobs = shell.jobs.filter((other) => other !== job);
    };
    if (operands.length === 0 && call.has("ar")) return listed(shell).forEach(forget);
    await call.each(
      (operand) => forget(shell.jobs.find(({ task }) => String(task.pid) === operand) ?? jobNamed(shell, operand)),
      operands.length > 0 ? operands : ["%%"],
    );
  },
};

/** Says whether the process exists. */
export function sendSignal(table: TaskTable, pid: number, signal: number): boolean {
  if (pid === 0 || pid === -1) throw new Refusal("this shell has no process groups to send a signal to");
  const task = table.find(pid);
  if (signal !== 0) task?.deliver(signal);
  return task !== undefined;
}

const kill: Builtin = {
  usage: "[-s sigspec | -n signum | -sigspec] pid | jobspec ... or kill -l [sigspec]",
  async run(call) {
    const { shell } = call;
    const [first = "", ...rest] = call.operands;
    if (first === "-l" || first === "-L") {
      if (rest.length === 0) return shell.print(signalTable());
      return call.each((text) => {
        const isNumber = /^\d+$/.test(text);
        const number = signalNumber(isNumber && Number(text) > 128 ? String(Number(text) - 128) : text);
        if (number === undefined) throw new ShellError(`${text}: invalid signal specification`);
        return call.printLines(SIGNAL_NAMES[number] ? [String(isNumber ? SIGNAL_NAMES[number] : number)] : []);
      }, rest);
    }
    const hasSignal = /^-./.test(first) && first !== "--";
    const name = !hasSignal
      ? String(SIGTERM)
      : /^-[sn]$/.test(first)
        ? rest.shift()
        : first.replace(/^-(s(?=[A-Z])|n(?=\d))?/, "");
    if (name === undefined) throw new ShellError(`${first}: option requires an argument`);
    const signal = signalNumber(name);
    if (signal === undefined) throw new ShellError(`${name}: invalid signal specification`);
    const targets = (hasSignal ? rest : call.operands).filter((word, i) => i > 0 || word !== "--");
    if (targets.length === 0) throw new UsageError("a process is required");
    let sent = 0;
    await call.each((target) => {
      if (!/^(%|-?\d+$)/.test(target)) throw new ShellError(`${target}: arguments must be process or job IDs`);
      const pid = target.startsWith("%") ? jobNamed(shell, target).task.pid : Number(target);
      if (!sendSignal(shell.task.table, pid, signal)) throw new ShellError(`(${pid}) - No such process`);
      sent++;
    }, targets);
    if (sent > 0) call.status = 0;
    // Whoever got the signal acts on it now, and so does a loop of `kill -0` let the job that it watches run.
    await sleep(0, shell.task.signal);
  },
};

function trapName(text: string): string {
  const name = PSEUDO_SIGNALS.find((pseudo) => pseudo === text.toUpperCase()) ?? SIGNAL_NAMES[signalNumber(text) ?? -1];
  if (name === undefined) throw new ShellError(`${text}: invalid signal specification`);
  return name;
}

const trap: Builtin = {
  usage: "[-lp] [[arg] signal_spec ...]",
  options: "lp",
  special: true,
  foresee(words) {
    if (words.slice(1).some((word) => /^((SIG)?CHLD|17)$/i.test(word)))
      throw new Refusal("this shell cannot trap SIGCHLD");
  },
  run(call) {
    const { shell, operands } = call;
    const { traps } = shell.task;
    if (call.has("l")) return shell.print(signalTable());
    if (call.has("p") || operands.length === 0) {
      const show = (text: string): Promise<void> => {
        const name = trapName(text);
        const action = (shell.parentTraps ?? traps).get(name);
        const prefix = name === "EXIT" || PSEUDO_SIGNALS.includes(name) || shell.options.has("posix") ? "" : "SIG";
        return call.printLines(action === undefined ? [] : [`trap -- ${singleQuoted(action)} ${prefix}${name}`]);
      };
      return call.each(show, operands.length > 0 ? operands : [...SIGNAL_NAMES.filter(Boolean), ...PSEUDO_SIGNALS]);
    }
    const [action = "", ...names] = operands;
    const isSignal = signalNumber(action) !== undefined || PSEUDO_SIGNALS.includes(action.toUpperCase());
    const onlyNames = isSignal && (names.length === 0 || /^\d+$/.test(action));
    if (!onlyNames && names.length === 0) throw new UsageError("a signal is required");
    if (!onlyNames && action !== "-") trap.foresee?.(operands);
    shell.parentTraps = undefined;
    return call.each(
      (text) => {
        const name = trapName(text);
        if (shell.task.ignored.includes(name)) return;
        if (onlyNames || action === "-") traps.delete(name);
        else traps.set(name, action);
        if (traps.has(name) && !PSEUDO_SIGNALS.includes(name)) shell.machine.catchSignals();
      },
      onlyNames ? operands : names,
    );
  },
};

const noJobControl: Builtin = { usage: "[job_spec]", run: (call) => call.fail("no job control") };

export const JOBS: Record<string, Builtin> = { wait, jobs, disown, kill, trap, fg: noJobControl, bg: noJobControl };

import { Refusal, ToolError } from "../../../process/src/errors.ts";
import { onSignals, SIGKILL, SIGNALS, SIGTERM, SignalSender, sleep as wait } from "../../../process/src/signals.ts";
import type { Tool } from "../../../process/src/tool.ts";
import { OWN_FAILURE, start } from "./start.ts";

const SECONDS: Record<string, number> = { "": 1, s: 1, m: 60, h: 3600, d: 86_400 };
const DURATION = /^\s*\+?((?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|inf(?:inity)?|INF(?:INITY)?)([smhd]?)$/;
const TIMED_OUT = 124;

function milliseconds(duration: string): number {
  if (/^\s*\+?0x/i.test(duration)) throw new Refusal("this shell reads no hexadecimal time");
  const [, count, unit = ""] = DURATION.exec(duration) ?? [];
  if (count === undefined) throw new ToolError(`invalid time interval ‘${duration}’`);
  return (/^inf/i.test(count) ? Number.POSITIVE_INFINITY : Number(count)) * (SECONDS[unit] ?? 1) * 1000;
}

function endingSignal(name: string): number {
  const number = /^\d+$/.test(name) ? Number(name) : SIGNALS.indexOf(name.toUpperCase().replace(/^SIG/, "")) + 1 || -1;
  if (number < 0 || number > 64) throw new ToolError(`‘${name}’: invalid signal`);
  if (!/^(HUP|INT|QUIT|ABRT|KILL|USR1|USR2|PIPE|ALRM|TERM)$/.test(SIGNALS[number - 1] ?? "")) {
    throw new Refusal(`this shell does not send the signal ${name}`);
  }
  return number;
}

export const sleep: Tool = {
  usage: "NUMBER[smhd]...",
  options: [],
  async run(call) {
    if (call.args.operands.length === 0) throw new ToolError("missing operand");
    const total = call.args.operands.reduce((sum, duration) => sum + milliseconds(duration), 0);
    await call.files.flush();
    await wait(total, call.process.signal);
    call.files.remote.distrust();
  },
};

/** Whether the time runs out before the work has ended. Zero is no limit. */
async function outlasts(work: Promise<unknown>, ms: number): Promise<boolean> {
  const over = new AbortController();
  const ended = work.then(() => false);
  try {
    return await (ms === 0 ? ended : Promise.race([ended, wait(ms, over.signal).then(() => true)]));
  } finally {
    over.abort();
  }
}

export const timeout: Tool = {
  usage: "[OPTION]... DURATION COMMAND [ARG]...",
  options: ["-s, --signal=SIGNAL", "-k, --kill-after=DURATION", "--preserve-status", "--foreground", "-v, --verbose"],
  order: "first",
  failure: OWN_FAILURE,
  foresee({ args, runs }) {
    if (args.operands.length > 1) runs(args.operands.slice(1));
  },
  async run(call) {
    const [duration, ...command] = call.args.operands;
    if (duration === undefined || command.length === 0) throw new ToolError("missing operand");
    const number = endingSignal(call.args.value("s") ?? String(SIGTERM));
    const ms = milliseconds(duration);
    const grace = call.args.values("k").map(milliseconds).at(-1) ?? 0;

    const program = new SignalSender();
    const alone = call.args.has("foreground");
    const send = async (signal: number): Promise<void> => {
      if (call.args.has("v")) call.warn(`sending signal ${SIGNALS[signal - 1]} to command ‘${command[0]}’`);
      await call.flush().finally(() => program.send(signal, alone));
    };
    let stopHearing = (): void => {};
    const passedOn = new Promise<void>((resolve) => {
      stopHearing = onSignals(call.process.signal, ({ signal }) => resolve(program.send(signal, alone)));
    });
    const running = start(call, command, { signal: program.first }).finally(stopHearing);
    const timedOut = await outlasts(Promise.race([running, passedOn]), ms);
    if (timedOut) await send(number);
    if (await outlasts(running, grace)) await send(SIGKILL);
    const exitCode = await running;
    return !timedOut || call.args.has("preserve-status") || exitCode === 128 + SIGKILL ? exitCode : TIMED_OUT;
  },
};

export const nice: Tool = {
  usage: "[-n NUMBER] COMMAND [ARG]...",
  options: ["-n, --adjustment=NUMBER"],
  notes: "All programs here share one thread, so it only runs the command.",
  order: "first",
  failure: OWN_FAILURE,
  prepare: (words) => words.map((word, i) => (i === 0 && /^-[-+]?\d/.test(word) ? `-n${word.slice(1)}` : word)),
  foresee({ args, runs }) {
    if (args.operands.length > 0) runs(args.operands);
  },
  async run(call) {
    const adjustment = call.args.value("n") ?? "10";
    if (!/^\s*[-+]?\d+$/.test(adjustment)) throw new ToolError(`invalid adjustment ‘${adjustment}’`);
    if (call.args.operands.length === 0) throw new Refusal("this shell has no priorities to show");
    if (Number(adjustment) < 0) call.warn("cannot set niceness: Permission denied");
    return start(call, call.args.operands, { replaces: call.process.replaces });
  },
};

import { Killed, Refusal, ToolError } from "../../../process/src/errors.ts";
import { SIGKILL, SIGNALS, SIGTERM, sleep as wait } from "../../../process/src/signals.ts";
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
    // No program outlives the first signal here, so the second is never needed.
    for (const grace of call.args.values("k")) milliseconds(grace);
    if (ms === 0) return start(call, command);

    const expired = new AbortController();
    const timer = setTimeout(() => expired.abort(new Killed(number)), Math.min(ms, 2 ** 31 - 1));
    try {
      const exitCode = await start(call, command, { signal: AbortSignal.any([call.process.signal, expired.signal]) });
      if (!expired.signal.aborted) return exitCode;
      if (call.args.has("v")) call.warn(`sending signal ${SIGNALS[number - 1]} to command ‘${command[0]}’`);
      return call.args.has("preserve-status") || number === SIGKILL ? exitCode : TIMED_OUT;
    } finally {
      clearTimeout(timer);
    }
  },
};

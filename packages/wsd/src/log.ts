export const LOG_LEVELS = ["debug", "info", "warn", "error"] as const;
export type LogLevel = (typeof LOG_LEVELS)[number];
export type Log = Record<LogLevel, (message: string) => void>;

/** One line for each message, on stderr. File names reach messages, so control characters are escaped. */
export function createLog(level: LogLevel, workspace?: string): Log {
  const at =
    (name: LogLevel) =>
    (message: string): void => {
      if (LOG_LEVELS.indexOf(name) < LOG_LEVELS.indexOf(level)) return;
      // Many containers may write to one log.
      const whose = workspace && (name === "warn" || name === "error") ? ` (workspace ${workspace})` : "";
      const line = (message + whose).replace(/\p{Cc}/gu, (character) => JSON.stringify(character).slice(1, -1));
      process.stderr.write(`${new Date().toISOString()} ${name} ${line}\n`);
    };
  return { debug: at("debug"), info: at("info"), warn: at("warn"), error: at("error") };
}

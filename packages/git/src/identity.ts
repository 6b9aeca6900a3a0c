/** Who makes a commit, and when. */
import { toSeconds, zoneOf } from "../../process/src/time/index.ts";
import { trim } from "./bytes.ts";
import { fatal, unsupported } from "./errors.ts";
import type { Invocation } from "./invocation.ts";
import type { Config } from "./store/config.ts";
import type { Person } from "./store/formats.ts";

const CRUD = `${String.fromCharCode(...Array(33).keys())}.,:;<>"\\'`;
const MONTHS = "JanFebMarAprMayJunJulAugSepOctNovDec";
const ZONE = "(?: ?(?<zone>Z|UTC|GMT|[+-]\\d\\d(?::?\\d\\d)?))?$";
const CLOCK = "(?<hour>\\d\\d):(?<minute>\\d\\d)(?::(?<second>\\d\\d)(?:\\.\\d+)?)?";
const DATE_FORMS = [
  "^(?:@(?=\\d+ [+-])|@?(?=\\d{9}))(?<seconds>\\d{1,10})",
  `^(?<year>\\d{4})-(?<month>\\d\\d)-(?<day>\\d\\d)[T ]${CLOCK}`,
  `^(?:[A-Z][a-z]{2}, )?(?<day>\\d\\d?) (?<month>[A-Z][a-z]{2}) (?<year>\\d{4}) ${CLOCK}`,
  `^[A-Z][a-z]{2} (?<month>[A-Z][a-z]{2}) +(?<day>\\d\\d?) ${CLOCK} (?<year>\\d{4})`,
].map((form) => new RegExp(form + ZONE));

export type Moment = Pick<Person, "seconds" | "zone">;

export function zoneText(offset: number): string {
  const minutes = Math.floor(Math.abs(offset) / 60);
  return (offset < 0 ? "-" : "+") + String(Math.floor(minutes / 60) * 100 + (minutes % 60)).padStart(4, "0");
}

export function zoneOffset(zone: string): number {
  const [, sign, hours = 0, minutes = 0] = /^([+-])(\d\d):?(\d\d)?/.exec(zone) ?? [];
  return (sign === "-" ? -60 : 60) * (60 * Number(hours) + Number(minutes));
}

/** Git guesses at almost any text. This reads the forms that leave no doubt, and refuses the rest. */
export function parseMoment(text: string, tz: string | undefined): Moment {
  const parts = DATE_FORMS.map((form) => form.exec(text)?.groups).find(Boolean);
  const refusal = unsupported(`the date "${text}"; write it as 2024-01-31T12:00:00Z`);
  if (!parts) throw refusal;
  const number = (name: string): number => Number(parts[name] ?? 0);
  const month = number("month") || MONTHS.indexOf(parts.month ?? "") / 3 + 1;
  const [year, day, hour, minute, second] = [
    number("year"),
    number("day"),
    number("hour"),
    number("minute"),
    number("second"),
  ];
  const valid = year >= 1970 && year < 2100 && Number.isInteger(month) && month <= 12 && day >= 1 && day <= 31;
  if (!parts.seconds && !(valid && hour < 24 && minute < 60 && second < 60)) throw refusal;
  const wall = toSeconds({ year, month, day, hour, minute, second });
  const local = zoneOf(tz);
  const guess = parts.seconds ? number("seconds") : wall - local.offset(wall);
  const offset = parts.zone ? zoneOffset(parts.zone) : local.offset(guess);
  return { seconds: parts.seconds ? number("seconds") : wall - offset, zone: zoneText(offset) };
}

export const withoutCrud = (text: string): string => trim(text, CRUD).replace(/[<>\n]/g, "");

/** A commit needs a name and an address. For a line in a log, `required` is false and git makes them up. */
export function personFor(git: Invocation, config: Config, role: "author" | "committer", required = true): Person {
  const given = (part: string): string | undefined =>
    git.env(`GIT_${role}_${part}`.toUpperCase()) ?? config.get(`${role}.${part}`) ?? config.get(`user.${part}`);
  const [name, email] = [given("name"), given("email") ?? git.env("EMAIL")];
  if (required && (email === undefined || !name)) {
    git.warn(
      `${role === "author" ? "Author" : "Committer"} identity unknown\n\n*** Please tell me who you are.\n\nRun\n\n` +
        '  git config user.email "you@example.com"\n  git config user.name "Your Name"\n',
    );
    throw fatal(email === undefined ? "unable to auto-detect email address" : "empty ident name not allowed");
  }
  if (required && !withoutCrud(name ?? "")) throw fatal(`name consists only of disallowed characters: ${name}`);
  const date = git.env(`GIT_${role.toUpperCase()}_DATE`);
  const moment = parseMoment(date || `@${Math.floor(Date.now() / 1000)}`, git.env("TZ"));
  return { name: withoutCrud(name || "user"), email: withoutCrud(email ?? "user@localhost"), ...moment };
}

/**
 * Whether a tool takes each byte for a character. The only locales are C and C.UTF-8. With any other name, such as
 * en_US.UTF-8, the C library stays in C, as it does on a machine where that locale is not installed.
 */
export function isByteLocale(env: ReadonlyMap<string, string>): boolean {
  return !/^C\.utf-?8$/i.test(env.get("LC_ALL") || env.get("LC_CTYPE") || env.get("LANG") || "C");
}

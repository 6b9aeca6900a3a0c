/** A byte of a name that is not UTF-8 travels in JSON as a lone surrogate, and in a URL as itself. */
export function encodePath(path: string): string {
  return path.replace(/[^\w./-]/gu, (char) =>
    /\p{Cs}/u.test(char) ? `%${(char.charCodeAt(0) & 0xff).toString(16)}` : encodeURIComponent(char),
  );
}

export function decodePath(text: string): string {
  const sequence = /%[0-7]\w|%[cd]\w%[89ab]\w|%e\w(?:%[89ab]\w){2}|%f\w(?:%[89ab]\w){3}|%\w\w/gi;
  return text.replace(sequence, (bytes) => {
    try {
      return decodeURIComponent(bytes);
    } catch {
      return bytes.replace(/%([0-9a-f]{2})/gi, (_, hex) => String.fromCharCode(0xdc00 + Number.parseInt(hex, 16)));
    }
  });
}

export const parentOf = (path: string): string => path.slice(0, path.lastIndexOf("/")) || "/";
export const nameOf = (path: string): string => path.slice(path.lastIndexOf("/") + 1);
export const isWithin = (path: string, directory: string): boolean =>
  directory === "/" || `${path}/`.startsWith(`${directory}/`);

/** What a person typed, as the API reads it, but with each `..` taken out, which a URL would resolve. */
export function absolutePath(typed: string): string {
  const names: string[] = typed.startsWith("/") ? [] : ["workspace"];
  for (const name of typed.split("/")) {
    if (name === "..") names.pop();
    else if (name !== "" && name !== ".") names.push(name);
  }
  return `/${names.join("/")}`;
}

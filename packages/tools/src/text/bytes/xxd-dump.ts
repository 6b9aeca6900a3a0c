/** The layouts of `xxd`. */

export interface Layout {
  /** The text for one row of bytes. */
  row(bytes: string): string;
  end(): string;
}

const DIGITS = Array.from({ length: 256 }, (_, byte) => byte.toString(16).padStart(2, "0"));

function hexOf(byte: string, isUpper: boolean): string {
  const digits = DIGITS[byte.charCodeAt(0)] ?? "";
  return isUpper ? digits.toUpperCase() : digits;
}

export const plainLayout = (isUpper: boolean, isWrapped: boolean): Layout => ({
  row: (bytes) => Array.from(bytes, (byte) => hexOf(byte, isUpper)).join("") + (isWrapped ? "\n" : ""),
  end: () => (isWrapped ? "" : "\n"),
});

/** An array in C. With no name, only its items. */
export function includeLayout(isUpper: boolean, name: string | undefined, isCapital: boolean): Layout {
  const word = name?.replace(/[^0-9A-Za-z]/g, "_").replace(/^\d/, "__$&");
  const cased = (text: string): string => (isCapital ? text.toUpperCase() : text);
  const opening = word === undefined ? "" : `unsigned char ${cased(word)}[] = {\n`;
  let size = 0;
  return {
    row(bytes) {
      const start = size === 0 ? opening : ",\n";
      size += bytes.length;
      return `${start}  ${Array.from(bytes, (byte) => (isUpper ? "0X" : "0x") + hexOf(byte, isUpper)).join(", ")}`;
    },
    end: () =>
      (size === 0 ? opening : "\n") +
      (word === undefined ? "" : `};\nunsigned int ${cased(`${word}_len`)} = ${size};\n`),
  };
}

export interface Style {
  columns: number;
  group: number;
  address: number;
  /** The letters of the options that take no value. */
  flags: Set<string>;
}

export function dumpLayout({ columns, group, address: first, flags }: Style): Layout {
  const [isBinary, isUpper, isSwapped] = [flags.has("b"), flags.has("u"), flags.has("e")];
  const digits = isBinary ? 8 : 2;
  const width = Math.floor(((digits * group + 1) * columns - 1) / group) + 2;
  const cell = (byte: string): string =>
    isBinary ? byte.charCodeAt(0).toString(2).padStart(8, "0") : hexOf(byte, isUpper);
  let address = first;
  /** For `-a`: how many rows of zeros came last, and the second and the last of them. */
  let [zeros, second, last] = [0, "", ""];
  const skipped = (count: number): string => (count > 2 ? "*\n" : count === 2 ? second : "");
  return {
    row(bytes) {
      let data = "";
      for (let at = 0; at < bytes.length; at += group) {
        const cells = Array.from(bytes.slice(at, at + group), cell);
        data += `${
          isSwapped
            ? cells
                .reverse()
                .join("")
                .padStart(digits * group)
            : cells.join("")
        } `;
      }
      const label = address.toString(flags.has("d") ? 10 : 16).padStart(8, "0");
      const line = `${label}: ${data.padEnd(width)}${bytes.replace(/[^ -~]/g, ".")}\n`;
      address += bytes.length;
      if (!flags.has("a") || bytes.length < columns || /[^\0]/.test(bytes)) {
        const before = skipped(zeros);
        zeros = 0;
        return before + line;
      }
      if (++zeros === 2) second = line;
      last = line;
      return zeros === 1 ? line : "";
    },
    end: () => (zeros > 1 ? skipped(zeros - 1) + last : ""),
  };
}

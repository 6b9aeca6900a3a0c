/**
 * What real file calls a text. It tries hundreds of guesses, the strongest first, and names the first that fits. Here the
 * common ones are followed, and the rest are only suspected: a text that may fit one of those gets no answer.
 */
export interface Kind {
  /** `%` stands for the words about the encoding. Either is undefined where real file's is not certain. */
  words: string | undefined;
  type: string | undefined;
}

export const UNSURE: Kind = { words: undefined, type: undefined };

const script = (name: string, type = "text/x-shellscript"): Kind => ({ words: `${name} script, % executable`, type });
const source = (name: string, type: string): Kind => ({ words: `${name}, %`, type });

const PYTHON = script("Python", "text/x-script.python");
const JAVASCRIPT = source("JavaScript source", "application/javascript");
const HTML = source("HTML document", "text/html");
const C = source("C source", "text/x-c");

/** Real file looks this far with a regular expression. It also keeps the patterns here quick on any text. */
const NEAR = 8192;
const near =
  (pattern: RegExp, length = NEAR) =>
  (text: string): boolean =>
    pattern.test(text.slice(0, length));
/** Some line holds these, in this order. */
const inLine =
  (first: RegExp, second: RegExp) =>
  (text: string): boolean =>
    text
      .slice(0, NEAR)
      .split("\n")
      .some((line) => {
        const match = first.exec(line);
        return match !== null && second.test(line.slice(match.index + match[0].length));
      });

/** In real file's order. A test with no kind is a suspicion. */
const GUESSES: [test: (text: string) => boolean, kind?: Kind][] = [
  [near(/^#! ?(\/usr)?(\/local)?\/bin\/(env )?bash\s/), script("Bourne-Again shell")],
  [near(/^#! ?\/bin\/sh\s/), script("POSIX shell")],
  [near(/^#!\/usr\/bin\/env node\s/), { words: "Node.js script executable, %", type: "application/javascript" }],
  [near(/^#!\/usr\/bin\/(env )?perl\s/), { words: "Perl script text executable", type: "text/x-perl" }],
  [near(/^<\?xml[\s\S]*<(svg|urlset|gnc-v2|osm|kml|tt|!doctype html|html|office:|abiword)/i, 4096)],
  [near(/^<svg/), { words: "SVG Scalable Vector Graphics image", type: "image/svg+xml" }],
  [near(/^<\?xml version="1\.0"/), source("XML 1.0 document", "text/xml")],
  [
    near(
      /^<\?xml|^(Manifest|Signature)-Version|^\[Desktop Entry|^(Return-Path|Received|From|Path|Xref|Article|MIME-Version|Content-Type|Delivered-To|Date)\b/,
    ),
  ],
  [near(/<!doctype\s+html/i, 4096), HTML],
  [
    near(
      /^(--- |diff |\*\*\* |Only in |Index:|-----BEGIN|ssh-|ecdsa-|%!|\{\\rtf|BEGIN:|@echo|WEBVTT|07070|P[1-7]\s|MZ|BM|GIF8|ID3|RIFF|PK|!<arch>|Microsoft |# PaCkAgE|\[\w+\]\r\n|;.*\r\n)/,
    ),
  ],
  [near(/^--- .*\n\+\+\+ .*\n@@|\nmsgid /m, 4096)],
  [near(/"use strict"|'use strict'/, Infinity), JAVASCRIPT],
  [
    near(
      /^export (function|class|default|const|var|let|async) |\((async )?function[( ]|^(import|export) ["']\.\/|^require\(["']/m,
    ),
    JAVASCRIPT,
  ],
  [inLine(/module(\.|\[["'])exports/, /=/), JAVASCRIPT],
  [inLine(/^(const|var|let)[^=]*=/, /require\(/), JAVASCRIPT],
  [near(/^[ \t]*require[ \t]'|^package[ \t]+[\w:]+ *(\S+ *)?;|^[ \t]*(module|class)[ \t][A-Z][\s\S]*^[ \t]*end\b/m)],
  [inLine(/^(import|export)/, / from /), JAVASCRIPT],
  [near(/^(={3,}|-{3,})\n[\s\S]*^(\.\.[ \t]|:\w+:)|^\.\. |<\?php/m)],
  [near(/^\s*<(html|head>)[\s\S]*<\/head>/i, 4096), HTML],
  [near(/<head>/i, 4096)],
  [inLine(/typeof/, /[!=]==/), JAVASCRIPT],
  [
    near(
      /^[ \t]*(using[ \t]+(namespace|std)|namespace[ \t]+\w{1,30}[ \t]*\{|template[ \t]*<|virtual[ \t])|^#include[ \t]*<(iostream|cstd)/m,
    ),
  ],
  [near(/^#! ?\/usr(\/local)?\/bin\/(env )?python/), PYTHON],
  [near(/^from[ \t]+[\w.]+[ \t]+import/m), PYTHON],
  [
    near(
      /^#!|^[ \t]*(public|private|protected):|^#import|^[ \t]*def [a-z][\s\S]*^[ \t]*end\b|\\(begin|input|section|chapter|document|setlength|relax|start|use|def)/m,
    ),
  ],
  [near(/^if __name__ == ["']__main__["']|def __init__.{0,60}self|^import [\w.]+ as \w+$/m, 4096), PYTHON],
  [near(/^"""/), PYTHON],
  [near(/^class \w+(\(.*\))? *:([ \t]+pass)?$|^\s{0,50}def [A-Za-z_]\w*\([A-Za-z*_, ]*\):$/m), PYTHON],
  [near(/<(title|html|script|style|table|head|a href=)|<!doctype|<!subdoc|<!--/i, 4096)],
  [near(/^[ \t]*class[ \t]+\w[^;]*\{[\s\S]*\}|^[ \t]*(try:|def |eval ["'])|^class \w+.*:/m)],
  [
    near(
      /^(CFLAGS|LDFLAGS|VPATH|all:|\.PRECIOUS|\.BEGIN|\.include|\.endif|SUBDIRS|dnl |AC_|=(pod|head|item|over|encoding)|\((def|setq|ns |autoload|custom-))/m,
    ),
  ],
  [(text) => /^#include/m.test(text) && /\b(namespace|template|class|virtual)\b/.test(text)],
  [near(/^#include/m), C],
  [
    near(
      /^[ \t]*#[ \t]*(include|if|define|pragma)|^(char|double|float|extern|struct|union)\b|main *\(|^import.*;$|^\s*BEGIN\s*\{|^\s*\.(text|file|section|globl|byte|even|type|asciiz)|^(program|record|procedure) /m,
    ),
  ],
  [near(/^(['.]\\"|\\"|'''|\.[A-Za-z\d]{2}\s|<!--|@\w+\{|begin |\(;|\d+\r?\n\d\d:|[\da-f]{8,16} \w )/)],
  [near(/^[Cc][ \t]/m, 2048)],
];

export function languageOf(text: string): Kind {
  const guess = GUESSES.find(([test]) => test(text));
  return guess ? (guess[1] ?? UNSURE) : { words: "%", type: "text/plain" };
}

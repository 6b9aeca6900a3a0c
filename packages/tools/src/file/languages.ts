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
const MARKUP = /<(title|html|script|style|table|head|a href=)|<!doctype|<!subdoc|<!--/i;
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

/**
 * Real file takes a text that starts with one of these for some rare format: `Object` for Avro, `PATCH` for IPS. These are
 * the marks that ordinary words, names and numbers begin with.
 */
const MARKS = String.raw`Obj Article Bagpipe Blink Draw Extreme From: Forward.to Pipe.to Path: Date: Rast Seg Start:- core spec lect snoop
  caff cscope flc flf gmon llvm msc ply\n submsc wsdl xpa xkm xz yx yz zz pN package[014] \{title \.key \.system \.snd
  \$! %\{ \x60\x60 -h- :\)\n 777 2278 0.HEAD 0\x20{7} #\s?(Magic|xmcd|daub|EXTM3U|LyX|%Module|usda|v2.git|KDE|(Netscape.)?HTTP.Cookie)
  ##.version ##fileformat ADIF AMF ANP ARP\. ASD BZ[0h] C3 COL CON\x20 CPE CRAM CRUSH CUBE DIRC DISO DST ESP FILM FONT FORM
  GDF GRG HCA HPA LG LZ LYNX M3 MAC\x20 MATLAB MED MOVI MPK O: ORC PAQ PAR PATCH PBF PPU PSA RCF REDIS S0 SAS SBC SBI SEM
  SMK SONG TABL THX TOC UB UU VBOX WARC/ X\x20 X1 XA x\x20T`;

/** In real file's order. A test with no kind is a suspicion. */
const GUESSES: [test: (text: string) => boolean, kind?: Kind][] = [
  [near(new RegExp(`^(${MARKS.split(/\s+/).join("|")})`))],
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
  [near(/^<!doctype +html/i), HTML],
  [
    near(
      /^(--- |diff |\*\*\* |Only in |Index:|-----BEGIN|ssh-|ecdsa-|%!|\{\\rtf|BEGIN:|@echo|WEBVTT|07070|P[1-7]\s|MZ|BM|GIF8|ID3|RIFF|PK|!<arch>|Microsoft |# PaCkAgE|\[\w+\]\r\n|;.*\r\n)/,
    ),
  ],
  [near(/^--- .*\n\+\+\+ .*\n@@|\nmsgid /m, 4096)],
  [near(/"use strict"|'use strict'/, Infinity), JAVASCRIPT],
  [near(/^<html>/i), HTML],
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
  [near(/^<!--[\s\S]*<(!doctype +html|html>)/i, 4096), HTML],
  [inLine(/typeof/, /[!=]==/), JAVASCRIPT],
  [
    near(
      /^[ \t]*(using[ \t]+(namespace|std)|namespace[ \t]+\w{1,30}[ \t]*\{|template[ \t]*<|virtual[ \t])|^#include[ \t]*<(iostream|cstd)/m,
    ),
  ],
  [near(/^#! ?\/usr(\/local)?\/bin\/(env )?python/), PYTHON],
  [
    near(
      /^#!|^[ \t]*(public|private|protected):|^#import|^[ \t]*def [a-z][\s\S]*^[ \t]*end\b|\\(begin|input|section|chapter|document|setlength|relax|start|use|def)/m,
    ),
  ],
  [near(/^if __name__ == ["']__main__["']|def __init__.{0,60}self/m, 4096), PYTHON],
  [near(/^"""/), PYTHON],
  [near(/^class [A-Za-z_]+(\(.*\))? *:([ \t]+pass)?$/m), PYTHON],
  // With both `except` and `finally`, it says "Python script" twice.
  [(text) => near(/try:/, 4100)(text) && near(/finally:/, 20_000)(text)],
  [near(/^\s{0,50}def [A-Za-z_]\w*\([A-Za-z*_, ]*\):$/m), PYTHON],
  [(text) => near(MARKUP, 4096)(text) && near(/^from[ \t]|^\s*(try:|def |class )/m)(text)],
  [near(/^from[ \t]+[\w.]+[ \t]+import/m), PYTHON],
  [near(/<!doctype +html|<head>/i, 4096), HTML],
  [near(MARKUP, 4096)],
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
  [near(/^[ \t]*((char|double|float) ?\*|extern\s|include [A-Z]\w*::)|^import \w+ as \w\s*$/m)],
  [near(/\((setq|defun|defvar|defparam|autoload) |\(input,|EAPI=|\/dts-v1\/|- a libtool |generated by flex|%PDF-/)],
  // REXX, and then Nim.
  [near(/^[ \t]{0,10}(say ['"]|call[ \t]+rxfunc)/im, Infinity)],
  [
    (text) =>
      [/import[\s\S]{0,140}(os|strutils)/, /proc|template|let/, /when/].every((part) => near(part, 3 * NEAR)(text)),
  ],
];

export function languageOf(text: string): Kind {
  const guess = GUESSES.find(([test]) => test(text));
  return guess ? (guess[1] ?? UNSURE) : { words: "%", type: "text/plain" };
}

/** `-t` and `-T`. */
import type { Arguments } from "../../../process/src/arguments.ts";
import { Refusal, ToolError } from "../../../process/src/errors.ts";
import { UNKNOWN } from "../../../process/src/tool.ts";
import { Glob } from "./globs.ts";

const KNOWN = `
  asm:*.{S,asm,s} awk:*.awk c:*.{[chH],[chH].in,cats} clojure:*.clj{,c,s,x} cmake:{*.cmake,CMakeLists.txt}
  config:*.{cfg,conf,config,ini} cpp:*.{{[ChH],[ch]pp,[ch]xx,cc,hh}{,.in},inl} cs|csharp:*.cs css:*.{css,scss}
  csv:*.csv cuda:*.{cu,cuh} cython:*.{pxd,pxi,pyx} dart:*.dart diff:*.{diff,patch} docker:*Dockerfile*
  elixir:*.{eex,ex,exs,heex,leex,livemd} erlang:*.{erl,hrl} go:*.go graphql:*.graphql{,s} groovy:*.{gradle,groovy}
  h:*.{h,hh,hpp} haskell:*.{c2hs,cpphs,hs,hsc,lhs} html:*.{ejs,htm,html} java:*.{java,jsp,jspx,properties}
  jinja:*.{j2,jinja,jinja2} js:*.{cjs,js,jsx,mjs,vue} json:{*.json,*.sarif,composer.lock} jsonl:*.jsonl julia|jl:*.jl
  jupyter:*.{ipynb,jpynb} kotlin:*.{kt,kts} less:*.less lock:{*.lock,package-lock.json} log:*.log lua:*.lua
  make:{*.mak,*.mk,Makefile.*,{,[Gg][Nn][Uu]}makefile{,.am,.in},Makefile}
  markdown|md:*.{markdown,md,mdown,mdwn,mdx,mkd,mkdn} nix:*.nix objc:*.[hm] ocaml:*.ml{,i,l,y}
  perl:*.{PL,perl,pl,plh,plx,pm,t} php:*.{php,php[34578],pht,phtml} proto|protobuf:*.proto py|python:*.{py,pyi}
  r:*.[Rr]{,md,nw} readme:{*README,README*} rst:*.rst ruby:{*.{gemspec,rake,rb,rbw},.irbrc,Gemfile,Rakefile,config.ru}
  rust:*.rs sass:*.{sass,scss} scala:*.{sbt,scala}
  sh:{*.{{ba,c,k,tc,z,}sh,{ba,c,k}shrc,env},.{login,logout,tcshrc},{.,}{bash_{login,logout,profile},bashrc,profile,z{login,logout,profile,shenv,shrc}}}
  sql:*.{psql,sql} svelte:*.svelte{,.ts} svg:*.svg swift:*.swift tex:*.{bib,cls,dtx,ins,ltx,sty,tex}
  toml:{*.toml,Cargo.lock} ts|typescript:*.{cts,mts,ts,tsx} txt:*.txt vue:*.vue
  xml:*.{dtd,rng,sch,xhtml,xjb,xml,xml.dist,xsd,xsl,xslt} yaml:*.{yaml,yml} zig:*.zig bat|batch:*.bat
  ps:*.{cdxml,ps1,ps1xml,psd1,psm1} tf:{*.{terraform.lock.hcl,terraformrc,tf,tf.json,tfrc,tfvars,tfvars.json},terraform.rc}`;

/** ripgrep's other types, which are refused. Any name in neither list is the user's mistake. */
const OTHERS = `all
  ada agda aidl alire amake asciidoc asp ats avro bazel bitbake boxlang brotli buildstream bzip2 cabal
  candid carp cbor ceylon cfml cmd cml coffeescript container coq creole crystal cshtml csproj d devicetree dhall dita
  dockercompose dts dvc ebuild edn elisp elm erb fennel fidl fish flatbuffers fortran fsharp fut gap gdscript gleam gn
  gprbuild gradle gzip haml hare hbs hs hurl hy idris janet k kconfig lean license lilypond lisp llvm lz4 lzma m4 mako
  man matlab meson minified mint mk ml mojo motoko msbuild nim objcpp org pants pascal pdf pkgbuild po pod postscript
  prolog puppet purs qmake qml qrc qui racket raku rdoc reasonml red rescript robot rocq scdoc seed7 slim smarty
  sml solidity soy spark spec ssa stylus sv swig systemd taskpaper tcl texinfo textile thrift twig typoscript typst
  usd v vala vb vcl verilog vhdl vim vimscript webidl wgsl wiki xz yacc yang z zsh zstd`;

function globsByType(args: Arguments): Map<string, string[]> {
  const types = new Map<string, string[]>();
  for (const entry of KNOWN.trim().split(/\s+/)) {
    const [names = "", glob = ""] = entry.split(":");
    for (const name of names.split("|")) types.set(name, [glob]);
  }
  const others = new Set(OTHERS.split(/\s+/));
  for (const [key, value = ""] of args.given) {
    if (key === "type-clear") [types, others].map((names) => names.delete(value));
    if (key !== "type-add") continue;
    const [, name, included, glob = ""] = /^([\p{L}\d]+):(?:include:([^:]+)|([^:]+))$/u.exec(value) ?? [];
    if (!name) throw new ToolError("invalid definition (format is type:glob, e.g., html:*.html)");
    const added = included?.split(",").flatMap((other) => globsOf(other, types, others)) ?? [glob];
    types.set(name, [...(types.get(name) ?? []), ...added]);
  }
  for (const name of args.values("t", "T")) if (!name.includes(UNKNOWN)) globsOf(name, types, others);
  return types;
}

function globsOf(name: string, types: Map<string, string[]>, others: Set<string>): string[] {
  if (others.has(name)) throw new Refusal(`this shell does not know the file type ${name}. Use -g`);
  const globs = types.get(name);
  if (!globs) throw new ToolError(`unrecognized file type: ${name}`);
  return globs;
}

/** Says whether a file of this name is wanted, or nothing if the types have no say. */
export function typeFilter(args: Arguments): (name: string) => boolean | undefined {
  if (!args.has("t", "T", "type-add")) return () => undefined;
  const types = globsByType(args);
  const choices = args.given.flatMap(([key, name = ""]) =>
    key === "t" || key === "T"
      ? (types.get(name) ?? []).map((glob) => ({ glob: new Glob(glob), wanted: key === "t" }))
      : [],
  );
  const otherwise = args.has("t") ? false : undefined;
  return (name) => choices.findLast(({ glob }) => glob.matches(name))?.wanted ?? otherwise;
}

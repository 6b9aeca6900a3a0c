/** The options of `set` and `shopt`. A shell keeps those that are on in one set, by their long names. */
import { Refusal } from "../../../process/src/errors.ts";

const names = (text: string): string[] => text.split(/\s+/);

export const SET_OPTIONS = names(`allexport braceexpand emacs errexit errtrace functrace hashall histexpand history
  ignoreeof interactive-comments keyword monitor noclobber noexec noglob nolog notify nounset onecmd physical pipefail
  posix privileged verbose vi xtrace`);

export const SHOPT_OPTIONS =
  names(`autocd assoc_expand_once cdable_vars cdspell checkhash checkjobs checkwinsize cmdhist
  compat31 compat32 compat40 compat41 compat42 compat43 compat44 complete_fullquote direxpand dirspell dotglob execfail
  expand_aliases extdebug extglob extquote failglob force_fignore globasciiranges globskipdots globstar gnu_errfmt
  histappend histreedit histverify hostcomplete huponexit inherit_errexit interactive_comments lastpipe lithist
  localvar_inherit localvar_unset login_shell mailwarn no_empty_cmd_completion nocaseglob nocasematch
  noexpand_translation nullglob patsub_replacement progcomp progcomp_alias promptvars restricted_shell shift_verbose
  sourcepath varredir_close xpg_echo`);

export const DEFAULT_OPTIONS = names(`braceexpand hashall interactive-comments checkwinsize cmdhist complete_fullquote
  extquote force_fignore globasciiranges globskipdots hostcomplete interactive_comments patsub_replacement progcomp
  promptvars sourcepath`);

/** These keep their defaults here. */
export const REFUSED_OPTIONS = names(`history keyword monitor onecmd assoc_expand_once cdable_vars compat31 compat32
  compat40 compat41 compat42 compat43 compat44 execfail extdebug extquote gnu_errfmt localvar_inherit localvar_unset
  login_shell noexpand_translation restricted_shell varredir_close`);

/** In the order of `$-`. */
export const OPTION_LETTERS = new Map(
  Object.entries({
    a: "allexport",
    b: "notify",
    e: "errexit",
    f: "noglob",
    h: "hashall",
    k: "keyword",
    m: "monitor",
    n: "noexec",
    p: "privileged",
    t: "onecmd",
    u: "nounset",
    v: "verbose",
    x: "xtrace",
    B: "braceexpand",
    C: "noclobber",
    E: "errtrace",
    H: "histexpand",
    P: "physical",
    T: "functrace",
  }),
);

export function checkOption(name: string, on: boolean): void {
  if (REFUSED_OPTIONS.includes(name) && on !== DEFAULT_OPTIONS.includes(name)) {
    throw new Refusal(`this shell cannot turn ${on ? "on" : "off"} the option ${name}`);
  }
}

export function setOption(options: Set<string>, name: string, on: boolean): void {
  checkOption(name, on);
  if (on) options.add(name);
  else options.delete(name);
  if (on && (name === "vi" || name === "emacs")) options.delete(name === "vi" ? "emacs" : "vi");
  if (name !== "posix") return;
  for (const implied of ["expand_aliases", "shift_verbose"]) setOption(options, implied, on);
  if (on) options.add("inherit_errexit");
}

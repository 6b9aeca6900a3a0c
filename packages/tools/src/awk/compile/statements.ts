import { keysToVisit } from "../builtins/sorting.ts";
import type { Key } from "../runtime/key-order.ts";
import { fatal, toNumber } from "../runtime/values.ts";
import { type Work, wait } from "../runtime/work.ts";
import { type Definition, type Expression, type Print, RECORD, type Rule, type Statement } from "../syntax/tree.ts";
import { DONE, Exit, type Label, NEXT, NEXT_FILE } from "./code.ts";
import { Expressions } from "./expressions.ts";
import type { Get } from "./operands.ts";

type Kind<K> = Statement & { kind: K };

export class Compiler extends Expressions {
  private jumps: { break?: Label; continue?: Label } = {};

  definitions(functions: ReadonlyMap<string, Definition>): void {
    const { code } = this.on;
    for (const [name, { parameters }] of functions) this.entries.set(name, { at: 0, count: parameters.length });
    for (const [name, { parameters, body }] of functions) {
      code.place(this.entries.get(name) ?? code.here());
      [this.parameters, code.holds] = [parameters, 0];
      this.statement(body);
      this.statement({ kind: "return" });
    }
    this.parameters = [];
  }

  /** Gives the first step of the rules, which run one after another. */
  rules(rules: Rule[]): Label {
    const { code } = this.on;
    const start = code.here();
    for (const rule of rules) {
      const { pattern, until, body } = rule;
      code.line = this.on.lines.get(rule) ?? "";
      const skip = pattern && (until ? this.range(pattern, until) : this.unless(this.test(pattern)));
      this.statement(body);
      if (skip) code.place(skip);
    }
    code.emit(() => DONE);
    return start;
  }

  private range(first: Expression, last: Expression): Label {
    const { code } = this.on;
    let within = false;
    const begun = this.unless(() => !within);
    const skip = this.unless(this.test(first));
    code.place(begun);
    const ends = this.test(last);
    code.emit(() => {
      within = !ends();
      return undefined;
    });
    return skip;
  }

  private statement(node: Statement): void {
    const { state, code } = this.on;
    code.line = this.on.lines.get(node) ?? code.line;
    switch (node.kind) {
      case "block":
        for (const inner of node.body) this.statement(inner);
        break;
      case "evaluate": {
        const evaluate = this.value(node.expression);
        code.emit(() => void evaluate());
        break;
      }
      case "print":
      case "printf":
        this.print(node);
        break;
      case "if":
        this.if(node);
        break;
      case "loop":
        this.loop(node);
        break;
      case "each":
        this.each(node);
        break;
      case "switch":
        this.switch(node);
        break;
      case "delete":
        this.delete(node);
        break;
      case "break":
      case "continue":
        code.jump(this.jumps[node.kind] ?? { at: DONE });
        break;
      case "next":
      case "nextfile":
        code.jump({ at: node.kind === "next" ? NEXT : NEXT_FILE });
        break;
      case "return": {
        const value = node.value && this.value(node.value);
        code.emit(() => code.leave(value ? value() : null));
        break;
      }
      case "exit": {
        const value = node.value && this.value(node.value);
        code.emit(() => {
          const given = value?.() ?? null;
          if (given !== null) state.call.exitCode = toNumber(given) & 0xff;
          throw new Exit();
        });
      }
    }
  }

  private if({ test, body, otherwise }: Kind<"if">): void {
    const { code } = this.on;
    const skip = this.unless(this.test(test));
    const end = { at: 0 };
    this.statement(body);
    if (otherwise) code.jump(end);
    code.place(skip);
    if (otherwise) this.statement(otherwise);
    code.place(end);
  }

  private within(jumps: Compiler["jumps"], body: Statement): void {
    const outer = this.jumps;
    this.jumps = { ...outer, ...jumps };
    this.statement(body);
    this.jumps = outer;
  }

  /** The test stands at the end, so that each turn takes one jump. */
  private loop({ testFirst, test, body, after }: Kind<"loop">): void {
    const { code } = this.on;
    const [check, next, end] = [{ at: 0 }, { at: 0 }, { at: 0 }];
    if (testFirst) code.jump(check);
    const start = code.here();
    this.within({ break: end, continue: next }, body);
    code.place(next);
    if (after) this.statement(after);
    code.place(check);
    const holds = test ? this.test(test) : () => true;
    code.emit(() => (holds() ? start.at : undefined));
    code.place(end);
  }

  private each(node: Kind<"each">): void {
    const { state, code, functions } = this.on;
    const array = this.array(node.array);
    const pending = code.await(function* (): Work<Key[]> {
      return (yield* keysToVisit(state, array(), functions)).reverse();
    });
    const variable = this.slot(node.key);
    const [start, end] = [code.here(), { at: 0 }];
    code.emit(() => {
      const key = pending().pop();
      if (key === undefined) return end.at;
      variable().write(String(key));
      return undefined;
    });
    this.within({ break: end, continue: start }, node.body);
    code.jump(start);
    code.place(end);
  }

  private switch({ subject, cases }: Kind<"switch">): void {
    const { state, code } = this.on;
    const value = code.hold(this.value(subject));
    const end = { at: 0 };
    const targets = cases.map(({ label, body }) => ({ label, body, at: 0 }));
    for (const target of targets) {
      const { label } = target;
      if (label?.kind === "regex") {
        const regex = this.regex(label);
        code.emit(() => (regex().test(state.text(value())) ? target.at : undefined));
      } else if (label) {
        const wanted = this.value(label);
        code.emit(() => (state.compare(value(), wanted()) === 0 ? target.at : undefined));
      }
    }
    code.jump(targets.find(({ label }) => !label) ?? end);
    for (const target of targets) {
      code.place(target);
      this.within({ break: end }, target.body);
    }
    code.place(end);
  }

  private delete({ target }: Kind<"delete">): void {
    const { state, code } = this.on;
    if (target.kind === "variable") {
      const array = this.array(target);
      code.emit(() => void array().clear());
    } else {
      const [array, key] = this.member(target.args);
      code.emit(() => array().remove(key(), state));
    }
  }

  private printed({ kind, args }: Print): Get<string> {
    const { state, record } = this.on;
    if (kind === "printf") {
      const values = this.values(args);
      return () => {
        const [format, ...rest] = values();
        if (format === undefined) throw fatal("printf: no arguments");
        return state.formatter.format(state.text(format), rest);
      };
    }
    const parts = this.inOrder(args.length > 0 ? args : [RECORD], (node): Get<string> => {
      if (node.kind === "field") {
        const index = this.fieldIndex(node.args[0]);
        return () => (record.wasAssigned ? state.printable(record.read(index())) : record.readText(index()));
      }
      const value = this.value(node);
      return () => state.printable(value());
    });
    return () => {
      let line: string | undefined;
      for (const part of parts) {
        const text = part();
        line = line === undefined ? text : state.join(line + state.fieldSeparator.text, text);
      }
      return line + state.recordSeparator.text;
    };
  }

  private print(node: Print): void {
    const { state, streams, code } = this.on;
    if (!node.to) {
      const printed = this.printed(node);
      code.emit(() => void state.print(printed()));
      return;
    }
    const [how, destination] = node.to;
    const target = this.before(node.args, this.text(destination));
    const printed = this.printed(node);
    function* openAndWrite(name: string, text: string): Work {
      streams.write(yield* wait(streams.openSink(how, name)), text);
    }
    code.emit(() => {
      const [name, text] = [target(), printed()];
      const sink = streams.sink(how, name);
      return sink ? void streams.write(sink, text) : openAndWrite(name, text);
    });
  }
}

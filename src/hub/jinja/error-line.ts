// The line of a template's error. The library keeps no positions, so the template is tried again, in part or marked.
import { messageOf } from "../../core/errors.ts";
import { compileJinja } from "./interpreter.ts";

/** Parsing every prefix takes time in the square of the length. */
const MOST_LINES = 1000;
const LINE_END = /\r\n?|\n/;

function failureOf(attempt: () => unknown): string | undefined {
  try {
    attempt();
    return undefined;
  } catch (error) {
    return error instanceof TypeError ? "unclosed" : messageOf(error);
  }
}

/** Past the longest prefix that parses, the first line that fails as the whole does. */
export function lineOfSyntaxError(source: string): number | undefined {
  const lines = source.split(LINE_END);
  if (lines.length > MOST_LINES) return undefined;
  const whole = failureOf(() => compileJinja(source));
  let found: number | undefined;
  for (let count = lines.length; count > 0; count--) {
    const failure = failureOf(() => compileJinja(lines.slice(0, count).join("\n")));
    if (failure === undefined) break;
    if (failure === whole) found = count;
  }
  return found;
}

/** The last tag to begin before rendering fails. A refusal by raise_exception is no error of the template's. */
export function lineOfRenderError(source: string, variables: Record<string, unknown>): number | undefined {
  const marked = source
    .split(LINE_END)
    .map((text, at) => text.replace(/\{[{%]/g, `{%set _=reach_line(${at + 1})%}$&`));
  let line: number | undefined;
  const hooks = {
    reach_line: (number: number) => (line = number),
    raise_exception(): never {
      line = undefined;
      throw new Error();
    },
  };
  return failureOf(() => compileJinja(marked.join("\n"))({ ...variables, ...hooks })) && line
    ? line
    : undefined;
}

// The chat template of a merged reward model. It holds the run's variables, date and trim, so that a plain
// apply_chat_template renders the text that Merit scores.
import { strftime, STRFTIME_CODES } from "../hub/strftime.ts";
import type { Encoding } from "../hub/types.ts";

const ESCAPES: Record<string, string> = { "\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r" };

function literal(value: unknown): string {
  if (typeof value === "string") return `"${value.replace(/[\\"\n\r]/g, (found) => ESCAPES[found])}"`;
  if (Array.isArray(value)) return `[${value.map(literal).join(", ")}]`;
  if (!(value instanceof Object)) return value === null ? "none" : JSON.stringify(value);
  // The spaces keep nested braces from being read as the end of a block.
  return `{ ${Object.entries(value)
    .map((entry) => entry.map(literal).join(": "))
    .join(", ")} }`;
}

function stoppedClock(date: Date): string {
  const filters = STRFTIME_CODES.map((code) => ` | replace("${code}", ${literal(strftime(date, code))})`);
  const parts = `{% for part in format.split("%%") %}{{ part${filters.join("")} }}{{ "" if loop.last else "%" }}{% endfor %}`;
  return `{% macro strftime_now(format) %}${parts}{% endmacro %}\n`;
}

export function selfContainedTemplate(template: string, { templateVars, date, trim }: Encoding): string {
  const variables = Object.entries(templateVars)
    .filter(([name]) => /^[A-Za-z_]\w*$/.test(name))
    .map(([name, value]) => {
      // A row's own tools come before those of the run.
      const expression = name === "tools" ? `tools or ${literal(value)}` : literal(value);
      return `{% set ${name} = ${expression} %}\n`;
    });
  const clock = template.includes("strftime_now") ? stoppedClock(new Date(date)) : "";
  return variables.join("") + clock + (trim ? `{% filter trim %}\n${template}\n{% endfilter %}` : template);
}

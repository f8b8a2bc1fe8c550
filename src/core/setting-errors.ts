// A wrong setting, in plain words: the same beside a field, in a terminal and in the server's answer.
import type { z } from "zod";
import { SettingsError } from "./errors.ts";

const KINDS: Record<string, string | undefined> = {
  int: "a whole number",
  number: "a number, such as 0.5 or 2e-4",
  boolean: "true or false",
  string: "text",
  array: "a list",
};

export function wordIssue(issue: z.core.$ZodRawIssue): string | undefined {
  switch (issue.code) {
    case "too_small":
      if (issue.origin === "array" || issue.origin === "string") return "Must not be empty.";
      return `Must be ${issue.inclusive ? "at least" : "above"} ${issue.minimum}.`;
    case "too_big":
      if (issue.origin === "array") return `Must have at most ${issue.maximum} items.`;
      return `Must be at most ${issue.maximum}.`;
    case "invalid_type":
      return `Must be ${KINDS[issue.expected] ?? `of the type ${issue.expected}`}.`;
    case "invalid_value":
      return `Must be one of ${issue.values.join(", ")}.`;
    case "unrecognized_keys":
      return `There is no setting named ${issue.keys.join(" or ")}.`;
    default:
      return undefined;
  }
}

/** Throws a line for each wrong setting, under the name that `nameOf` gives it. */
export function parseWorded<T extends z.ZodObject, Name extends string>(
  schema: T,
  input: unknown,
  nameOf: (name: Name) => string,
): z.output<T> {
  const result = schema.safeParse(input, { error: wordIssue, reportInput: true });
  if (result.success) return result.data;
  const errors = result.error.issues.map(({ path, message, input: value }) => {
    const given = Number.isFinite(value) ? ` It is ${value}.` : "";
    return path.length > 0 ? `${nameOf(path[0] as Name)}: ${message}${given}` : message;
  });
  throw new SettingsError([...new Set(errors)].join("\n"));
}

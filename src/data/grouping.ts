// Texts are compared by a 53-bit hash. As Map keys they would double the memory, and V8 hashes a
// string of over 16,383 characters by its length alone, which makes long prompts quadratic.
import { type Example, messageText } from "../core/example.ts";
import { mix } from "../core/random.ts";

export function textKey(texts: readonly string[]): number {
  let low = 0x811c9dc5;
  let high = 0x9e3779b9;
  for (const text of texts) {
    for (let index = 0; index < text.length; index++) {
      const code = text.charCodeAt(index);
      low = Math.imul(low ^ code, 0x01000193);
      high = Math.imul(high ^ code, 0x5bd1e995);
      high ^= high >>> 15;
    }
    low = mix(low + text.length);
    high = mix(high ^ low);
  }
  return (high >>> 11) * 2 ** 32 + (low >>> 0);
}

/** Prompts that differ only in the spaces around a turn, or in how accents are stored, are one prompt. */
export function promptKey(example: Example): number {
  return textKey(example.prompt.flatMap(({ role, content }) => [role, content.trim().normalize()]));
}

/** As `promptKey`, which decides the split, but tools, calls and reasoning tell prompts apart too. */
export function wholePromptKey({ prompt }: Example): number {
  return textKey(prompt.flatMap((message) => [message.role, messageText(message).trim().normalize()]));
}

/** The indices of the items that share each key, in order of first appearance. */
export function groupIndices<T>(items: readonly T[], keyOf: (item: T) => number | string): number[][] {
  const groups = new Map<number | string, number[]>();
  items.forEach((item, index) => {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(index);
    else groups.set(key, [index]);
  });
  return [...groups.values()];
}

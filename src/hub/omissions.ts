// Finds what a chat template does not print, by changing a part of the conversation and rendering it again.
import { type Message, REASONING_FIELDS } from "../core/example.ts";

export interface Omission {
  /** The message's index. */
  at: number;
  field: keyof Message;
}

const probeAt = (at: number): string => `MeritProbe${at}Text`;

/** The message with each of its parts, in turn, changed or taken away. */
function variantsOf(message: Message, at: number): [keyof Message, Partial<Message>][] {
  const { tools, tool_calls: calls } = message;
  const probed = (["content", ...REASONING_FIELDS] as const).filter((field) => message[field]?.trim());
  const variants: ReturnType<typeof variantsOf> = probed.map((field) => [field, { [field]: probeAt(at) }]);
  if (tools) variants.push(["tools", { tools: tools.slice(0, -1) }]);
  if (calls) variants.push(["tool_calls", { tool_calls: calls.slice(0, -1) }]);
  return variants;
}

export function omissionFinder(render: (messages: Message[]) => string): (messages: Message[]) => Omission[] {
  const attempt = (changed: Message[]): string | undefined => {
    try {
      return render(changed);
    } catch {
      return undefined;
    }
  };
  /** Neighbouring rows mostly have the same roles, and so the same probe. */
  let last: { key: string; text?: string } | undefined;

  return (messages) => {
    // One rendering clears most turns. A turn's own text proves nothing, as another turn may hold it too.
    const probe = messages.map((message, at) => ({ ...message, content: probeAt(at) }));
    const key = JSON.stringify(probe);
    const { text: probed } = (last = last?.key === key ? last : { key, text: attempt(probe) });
    let text: string | undefined;
    return messages.flatMap((message, at) =>
      variantsOf(message, at)
        .filter(([field]) => field !== "content" || !probed?.includes(probeAt(at)))
        .filter(
          ([, change]) =>
            attempt(messages.with(at, { ...message, ...change })) === (text ??= render(messages)),
        )
        .map(([field]) => ({ at, field })),
    );
  };
}

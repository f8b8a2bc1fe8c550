// An editable prompt of any number of turns, with an optional system prompt.
import { Plus, X } from "lucide-react";
import type { KeyboardEvent, ReactNode } from "react";
import type { Message } from "../../../index.ts";
import { Button } from "./Button.tsx";

export const EMPTY_PROMPT: Message[] = [{ role: "user", content: "" }];

/** A system prompt that was left blank is not sent. */
export function usablePrompt(messages: Message[]): Message[] {
  return messages.filter(
    ({ role, content }, index) => index > 0 || role !== "system" || content.trim() !== "",
  );
}

export function withReply(messages: Message[], content: string): Message[] {
  return [...messages, { role: "assistant", content }, ...EMPTY_PROMPT];
}

interface ConversationProps {
  messages: Message[];
  onChange: (messages: Message[]) => void;
  /** On Ctrl+Enter. */
  onSubmit?: () => void;
  /** More buttons for the last line. */
  children?: ReactNode;
}

export function Conversation({ messages, onChange, onSubmit, children }: ConversationProps): ReactNode {
  const turns = messages.filter(({ role }) => role !== "system").length;

  function onKeyDown({ key, ctrlKey, metaKey }: KeyboardEvent): void {
    if (key === "Enter" && (ctrlKey || metaKey)) onSubmit?.();
  }

  return (
    <div className="stack tight">
      {messages.map(({ role, content }, index) => {
        const title = role.charAt(0).toUpperCase() + role.slice(1);
        const number = messages.slice(0, index + 1).filter((each) => each.role === role).length;
        const name = role === "system" ? "System prompt" : `${title} turn ${number}`;
        return (
          <div key={index} className="turn">
            <span className="label clip" aria-hidden>
              {title}
            </span>
            <textarea
              className="input growing"
              aria-label={name}
              rows={2}
              spellCheck={false}
              value={content}
              onChange={({ target }) => onChange(messages.with(index, { role, content: target.value }))}
              onKeyDown={onKeyDown}
            />
            <Button
              tone="quiet"
              icon={X}
              aria-label={`Remove: ${name}`}
              disabled={messages.length === 1 || (role !== "system" && turns === 1)}
              onClick={() => onChange(messages.toSpliced(index, 1))}
            />
          </div>
        );
      })}
      <div className="row">
        {messages[0]?.role !== "system" && (
          <Button
            tone="quiet"
            size="compact"
            icon={Plus}
            onClick={() => onChange([{ role: "system", content: "" }, ...messages])}
          >
            Add a system prompt
          </Button>
        )}
        <Button
          tone="quiet"
          size="compact"
          icon={Plus}
          onClick={() =>
            onChange(
              messages.at(-1)?.role === "user" ? withReply(messages, "") : [...messages, ...EMPTY_PROMPT],
            )
          }
        >
          Add a turn
        </Button>
        <span className="grow" />
        {children}
      </div>
    </div>
  );
}

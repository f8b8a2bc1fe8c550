import { useEffect, useState } from "react";
import { messageOf } from "../../toolkit.ts";

export interface Answer<T> {
  value?: T;
  error?: string;
  /** The value or error answers an earlier question. */
  stale: boolean;
}

/**
 * Asks again whenever `ask` changes, so wrap it in `useCallback`. The last answer stays until the next one
 * comes, and answers that come late are dropped. `delay` waits for a pause in typing.
 */
export function useAnswer<T>(ask: () => Promise<T>, delay = 0): Answer<T> {
  const [answer, setAnswer] = useState<{ ask?: typeof ask; value?: T; error?: string }>({});
  useEffect(() => {
    let wanted = true;
    const timer = setTimeout(() => {
      ask().then(
        (value) => wanted && setAnswer({ ask, value }),
        (error: unknown) => wanted && setAnswer({ ask, error: messageOf(error) }),
      );
    }, delay);
    return () => {
      wanted = false;
      clearTimeout(timer);
    };
  }, [ask, delay]);
  return { value: answer.value, error: answer.error, stale: answer.ask !== ask };
}

export interface Draft {
  value: string;
  onChange: (text: string) => void;
  onBlur: () => void;
}

/** Props for a field whose text is kept elsewhere and comes back late, which would move the caret. */
export function useDraft(kept: string, keep: (text: string) => void): Draft {
  const [draft, setDraft] = useState<string>();
  return {
    value: draft ?? kept,
    onChange: (text) => {
      setDraft(text);
      keep(text);
    },
    onBlur: () => setDraft(undefined),
  };
}

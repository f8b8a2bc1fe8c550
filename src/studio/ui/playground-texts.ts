import type { Message } from "../../index.ts";
import { responsesOf } from "../../toolkit.ts";
import type { LabelledRow } from "../worker/inspect/state.ts";
import { EMPTY_PROMPT } from "./components/Conversation.tsx";
import { hrefOf } from "./route.ts";
import { createDrafts } from "./web-storage.ts";

interface PlaygroundTexts {
  prompt: Message[];
  /** One, or two to compare. */
  responses: string[];
  /** The row that they came from. */
  row?: LabelledRow;
}

export const RESPONSE_NAMES = ["A", "B"];

export const usePlayground = createDrafts<PlaygroundTexts>(
  "playground",
  { prompt: EMPTY_PROMPT, responses: [""] },
  ({ prompt, responses }) => ({ prompt, responses }),
);

export function openInPlayground(prompt: Message[], responses: string[], row?: LabelledRow): void {
  usePlayground.setState({ prompt, responses, row });
  location.hash = hrefOf("inspect", { view: "playground" });
  document.querySelector("main")?.scrollTo(0, 0);
}

export function openRow(row: LabelledRow): void {
  openInPlayground(row.original.prompt, responsesOf(row.original), row);
}

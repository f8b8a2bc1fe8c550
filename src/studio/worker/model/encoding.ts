// Text as the chosen model will read it, under the chosen template and length limit.
import type { Exchange, Message } from "../../../index.ts";
import { createExchangeEncoder, type Encoding, repliesOf, type Reply, tokenTexts } from "../../../toolkit.ts";
import type { Session } from "../session.ts";
import { type SettingTexts, usableSettingsOf } from "../train/settings-form.ts";
import { type ModelChoice, type TemplateChoice, templateOf } from "../workspace/format.ts";

export type TokenView =
  | {
      tokens: string[];
      /** The token whose hidden state the head reads, unless it reads their mean. */ scored?: number;
      shortened: boolean;
    }
  | { tokens?: undefined; reason: string };

const PLAIN_EXCHANGE: Exchange = {
  prompt: [{ role: "user", content: "The lamp costs 40. Would you take 25?" }],
  response: "Thank you. I can do 30.",
};

/** What the user has set; the rest is left to the model. */
export function chosenEncoding(
  session: Session,
  choice: TemplateChoice | undefined = session.state.model,
  settings = session.state.settings,
): Partial<Encoding> {
  const { maxLength, responseReserve, trim, splitSpecialTokens } = usableSettingsOf(settings);
  return {
    template: choice?.template,
    templateVars: choice?.templateVars,
    maxLength,
    responseReserve,
    trim,
    splitSpecialTokens,
  };
}

/** As `chosenEncoding`, for a model that need not be the chosen one. */
export function encodingChosenFor(session: Session, choice: ModelChoice): Partial<Encoding> {
  return chosenEncoding(session, templateOf(session.workspace.record, choice));
}

/** Undefined without a model. Throws on a broken template. */
export function viewTokens(
  session: Session,
  { prompt, response }: { prompt: Message[]; response: Reply },
  encoding = chosenEncoding(session),
): TokenView | undefined {
  if (!session.model) return undefined;
  const { files } = session.model;
  const encoded = createExchangeEncoder(files, encoding).encode(prompt, response);
  if (!encoded.sequence) return { reason: encoded.reason };
  const tokens = tokenTexts(files, encoded.sequence.ids);
  return {
    tokens,
    scored: { first: 0, last: tokens.length - 1, mean: undefined }[files.config.scoreHead.pooling],
    shortened: encoded.shortened,
  };
}

/** The first row of the data, or a plain exchange, under a template that need not have been applied. */
export function previewTemplate(
  session: Session,
  choice: TemplateChoice,
  settings: SettingTexts,
): TokenView | undefined {
  const example = session.data?.dataset?.examples[0];
  const response = example && (repliesOf(example).at(0) ?? PLAIN_EXCHANGE.response);
  return viewTokens(
    session,
    example && response !== undefined ? { prompt: example.prompt, response } : PLAIN_EXCHANGE,
    chosenEncoding(session, choice, settings),
  );
}

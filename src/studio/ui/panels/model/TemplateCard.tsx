// The chat template and its variables, with a preview that follows the typing.
import { FileUp } from "lucide-react";
import { type ReactNode, useCallback, useMemo } from "react";
import type { ModelState } from "../../../worker/state.ts";
import type { TemplateChoice } from "../../../worker/workspace/format.ts";
import { namedBlobs } from "../../actions.ts";
import { Button, FileButton } from "../../components/Button.tsx";
import { Card } from "../../components/Card.tsx";
import { ask } from "../../components/Confirm.tsx";
import { Check, TextArea, TextField } from "../../components/Fields.tsx";
import { Notice } from "../../components/Notice.tsx";
import { SettingInput } from "../../components/SettingInput.tsx";
import { Tokens } from "../../components/Tokens.tsx";
import { UndoNotice } from "../../components/UndoNotice.tsx";
import { useAnswer } from "../../hooks.ts";
import { useStudio, worker } from "../../studio.ts";
import { createDrafts } from "../../web-storage.ts";

const TYPING_PAUSE_MS = 200;

interface Edit {
  usesTemplate: boolean;
  text: string;
  variables: string;
}

/** Edits that are not applied yet, by the model and the template that they began from. */
const useEdits = createDrafts<Record<string, Edit | undefined>>("templates", {}, (edits) => edits);

/** Undefined unless the text is blank or a JSON object. */
function parseVariables(text: string): Record<string, unknown> | undefined {
  try {
    const value: unknown = JSON.parse(text.trim() || "{}");
    return value instanceof Object && !Array.isArray(value) ? { ...value } : undefined;
  } catch {
    return undefined;
  }
}

function Preview({
  choice,
  children,
}: {
  choice: TemplateChoice;
  children?: (isUsable: boolean) => ReactNode;
}): ReactNode {
  const hasData = useStudio((state) => Boolean(state.data?.read?.examples));
  const settings = useStudio((state) => state.settings);
  const { value, error, stale } = useAnswer(
    useCallback(async () => await worker.previewTemplate(choice, settings), [choice, settings]),
    TYPING_PAUSE_MS,
  );
  return (
    <div className="stack">
      {error && (
        <Notice tone="error" title="The model cannot read text this way">
          {error}
        </Notice>
      )}
      {value && <Tokens label={hasData ? "Preview of the first row" : "Preview"} view={value} />}
      {children?.(!stale && !error)}
    </div>
  );
}

function TemplateEditor({ model }: { model: ModelState }): ReactNode {
  const applied = model.template === undefined ? model.ownTemplate : model.template;
  const appliedVariables =
    Object.keys(model.templateVars ?? {}).length > 0 ? JSON.stringify(model.templateVars) : "";
  const key = JSON.stringify([model.key, applied, appliedVariables]);
  const edit = useEdits((edits) => edits[key]) ?? {
    usesTemplate: applied !== null,
    text: applied ?? model.ownTemplate ?? "",
    variables: appliedVariables,
  };
  const { usesTemplate, text, variables } = edit;
  const change = (changes: Partial<Edit>): void => useEdits.setState({ [key]: { ...edit, ...changes } });
  const discard = (): void => useEdits.setState({ [key]: undefined });
  const template = usesTemplate ? text : null;
  const choice = useMemo(
    () => ({
      template: template === model.ownTemplate ? undefined : template,
      templateVars: parseVariables(variables),
    }),
    [template, variables, model.ownTemplate],
  );
  const isEdited = template !== applied || JSON.stringify(choice.templateVars) !== (appliedVariables || "{}");

  async function apply(): Promise<void> {
    if (await worker.setTemplate(choice)) discard();
  }

  /** An applied template comes back by Undo, but an edit would be gone. */
  function replaceEdit(replace: () => Promise<unknown>): void {
    if (!isEdited) return void replace();
    ask({
      question: "Discard your edit?",
      consequence: "It has not been applied, and cannot be brought back.",
      answer: "Discard it",
      onConfirm: () => void replace().then((isDone) => isDone && discard()),
    });
  }

  const status = isEdited
    ? "Edited, not applied"
    : applied === null
      ? "None"
      : model.template === undefined
        ? "The model's own"
        : "Yours";
  const actions = (
    <>
      {(isEdited || model.template !== undefined || appliedVariables !== "") && (
        <Button size="compact" onClick={() => replaceEdit(() => worker.setTemplate({}))}>
          Back to the model's own
        </Button>
      )}
      <FileButton
        pick="file"
        size="compact"
        icon={FileUp}
        onFiles={(files) => replaceEdit(() => worker.loadTemplate(namedBlobs(files)[0]))}
      >
        Load a file
      </FileButton>
    </>
  );
  return (
    <Card title="Chat template" note={<span className="badge">{status}</span>} actions={actions}>
      <UndoNotice topic="template" />
      <div className="columns">
        <div className="stack">
          <TextArea
            label="Jinja source"
            code
            rows={9}
            disabled={!usesTemplate}
            value={text}
            onChange={(typed) => change({ text: typed })}
          />
          <TextField
            label="Variables"
            placeholder='{"enable_thinking": false}'
            help="A JSON object that the template can read."
            error={
              choice.templateVars ? undefined : 'Must be a JSON object, such as {"enable_thinking": false}.'
            }
            disabled={!usesTemplate}
            value={variables}
            onChange={(typed) => change({ variables: typed })}
          />
          <Check checked={!usesTemplate} onChange={(checked) => change({ usesTemplate: !checked })}>
            No template: the prompt, the response and an end token
          </Check>
          <SettingInput name="trim" />
        </div>
        <Preview choice={choice}>
          {(isUsable) =>
            isEdited && (
              <div className="row">
                <Button
                  tone="primary"
                  disabled={!isUsable || !choice.templateVars}
                  onClick={() => void apply()}
                >
                  Apply the template
                </Button>
              </div>
            )
          }
        </Preview>
      </div>
    </Card>
  );
}

const NO_CHOICE: TemplateChoice = {};

export function TemplateCard({ model }: { model: ModelState }): ReactNode {
  if (!model.config.readsPairs) return <TemplateEditor model={model} />;
  return (
    <Card
      title="Text format"
      note="An encoder takes no chat template: it reads the prompt and the response as a pair"
    >
      <Preview choice={NO_CHOICE} />
    </Card>
  );
}

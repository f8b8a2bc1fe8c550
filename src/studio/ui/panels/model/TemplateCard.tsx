// The chat template and its variables, with a preview that follows the typing.
import { FileUp } from "lucide-react";
import { type ReactNode, useCallback, useMemo, useState } from "react";
import type { ModelState } from "../../../worker/state.ts";
import type { TemplateChoice } from "../../../worker/workspace/format.ts";
import { namedBlobs } from "../../actions.ts";
import { Button, FileButton } from "../../components/Button.tsx";
import { Card } from "../../components/Card.tsx";
import { Check, TextArea, TextField } from "../../components/Fields.tsx";
import { Notice } from "../../components/Notice.tsx";
import { SettingInput } from "../../components/SettingInput.tsx";
import { Tokens } from "../../components/Tokens.tsx";
import { useAnswer } from "../../hooks.ts";
import { useStudio, worker } from "../../studio.ts";

const TYPING_PAUSE_MS = 200;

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
  const [usesTemplate, setUsesTemplate] = useState(applied !== null);
  const [text, setText] = useState(applied ?? model.ownTemplate ?? "");
  const [variables, setVariables] = useState(appliedVariables);
  const template = usesTemplate ? text : null;
  const choice = useMemo(
    () => ({
      template: template === model.ownTemplate ? undefined : template,
      templateVars: parseVariables(variables),
    }),
    [template, variables, model.ownTemplate],
  );
  const isEdited = template !== applied || JSON.stringify(choice.templateVars) !== (appliedVariables || "{}");

  function restoreOwn(): void {
    setUsesTemplate(model.ownTemplate !== null);
    setText(model.ownTemplate ?? "");
    setVariables("");
    void worker.setTemplate({});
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
        <Button size="compact" onClick={restoreOwn}>
          Back to the model's own
        </Button>
      )}
      <FileButton
        pick="file"
        size="compact"
        icon={FileUp}
        onFiles={(files) => void worker.loadTemplate(namedBlobs(files)[0])}
      >
        Load a file
      </FileButton>
    </>
  );
  return (
    <Card title="Chat template" note={<span className="badge">{status}</span>} actions={actions}>
      <div className="columns">
        <div className="stack">
          <TextArea
            label="Jinja source"
            code
            rows={9}
            disabled={!usesTemplate}
            value={text}
            onChange={setText}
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
            onChange={setVariables}
          />
          <Check checked={!usesTemplate} onChange={(checked) => setUsesTemplate(!checked)}>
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
                  onClick={() => void worker.setTemplate(choice)}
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

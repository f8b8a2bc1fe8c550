import { type ReactNode, type SubmitEvent, useState } from "react";
import { Button } from "../components/Button.tsx";
import { Dialog } from "../components/Dialog.tsx";
import { Disclosure } from "../components/Disclosure.tsx";
import { TextField } from "../components/Fields.tsx";
import { hubToken, rememberHubToken, useBusy, useStudio, worker } from "../studio.ts";

const GIB = 2 ** 30;

export function PreferencesDialog({ onClose }: { onClose: () => void }): ReactNode {
  const preferences = useStudio((state) => state.preferences);
  const isBusy = useBusy("train", "score", "model");
  const [typedToken, setTypedToken] = useState<string>();
  const [endpoint, setEndpoint] = useState(preferences.endpoint ?? "");
  const token = typedToken ?? hubToken(endpoint.trim());
  const [memory, setMemory] = useState(preferences.memoryLimit ? String(preferences.memoryLimit / GIB) : "");
  const memoryLimit = memory.trim() === "" ? undefined : Number(memory) * GIB;
  const isMemoryWrong = memoryLimit !== undefined && !(memoryLimit > 0 && Number.isFinite(memoryLimit));
  const isEndpointWrong = !/^(https?:\/\/\S+)?$/.test(endpoint.trim());

  async function save(event: SubmitEvent): Promise<void> {
    event.preventDefault();
    rememberHubToken(token.trim(), endpoint.trim());
    await worker.setPreferences({ endpoint: endpoint.trim() || undefined, memoryLimit }, token.trim());
    onClose();
  }

  return (
    <Dialog title="Preferences" description="These stay in this browser." onClose={onClose}>
      <form className="stack" onSubmit={(event) => void save(event)}>
        <TextField
          label="Hub access token"
          type="password"
          help="For gated and private repositories. Sent only to the Hub, and forgotten when this tab closes or the Hub's address changes."
          value={token}
          onChange={setTypedToken}
        />
        <TextField
          label="Hub address"
          placeholder="https://huggingface.co"
          help="A mirror or a private Hub, for models and data sets."
          fault={isEndpointWrong ? "Must start with https:// or http://." : undefined}
          value={endpoint}
          onChange={setEndpoint}
        />
        <TextField
          label="GPU memory, in GiB"
          inputMode="decimal"
          placeholder="Not known"
          help="A browser cannot see how much memory a GPU has. Given it, Merit plans within it and says what will not fit."
          fault={isMemoryWrong ? "Must be a number above 0." : undefined}
          value={memory}
          onChange={setMemory}
        />
        <div className="row">
          <Button type="submit" tone="primary" disabled={isBusy || isMemoryWrong || isEndpointWrong}>
            Save
          </Button>
          {isBusy && (
            <span className="muted small">Preferences can change once the running job has ended.</span>
          )}
        </div>
      </form>
      <Disclosure title="Clear the workspace">
        <p className="muted">
          Removes the data, the settings, the preferences, the runs, the adapters, your picks and your
          corrections from this browser, for good. Cached models stay; remove them in the Model panel.
        </p>
        <div className="row">
          <Button
            disabled={isBusy}
            onClick={() =>
              void worker
                .clearWorkspace()
                .then(() => location.reload())
                .finally(onClose)
            }
          >
            Clear and reload
          </Button>
        </div>
      </Disclosure>
    </Dialog>
  );
}

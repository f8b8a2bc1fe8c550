// The three ways to get data: files, an address, or a sample.
import { FileUp } from "lucide-react";
import { type ReactNode, type SubmitEvent, useState } from "react";
import type { Sample } from "../../../worker/data/load.ts";
import { namedBlobs, openFiles } from "../../actions.ts";
import { Button, FileButton } from "../../components/Button.tsx";
import { Card } from "../../components/Card.tsx";
import { EmptyState } from "../../components/EmptyState.tsx";
import { EncodingSelect } from "../../components/EncodingSelect.tsx";
import { TextField } from "../../components/Fields.tsx";
import { KIND_NAMES } from "../../names.ts";
import { goTo } from "../../route.ts";
import { worker } from "../../studio.ts";

const SAMPLES: { id: Sample; name: string; about: string }[] = [
  { id: "pairs", name: KIND_NAMES.pair, about: "A better and a worse reply" },
  { id: "scored", name: KIND_NAMES.scored, about: "A reply and its reward" },
  { id: "demonstrations", name: KIND_NAMES.demonstration, about: "Good replies, without labels" },
  { id: "prompts", name: KIND_NAMES.prompt, about: "Offers with no reply yet" },
];

function AddressForm({
  choose,
  encoding,
}: {
  choose: (load: () => unknown) => void;
  encoding?: string;
}): ReactNode {
  const [address, setAddress] = useState("");
  const [subset, setSubset] = useState("");
  const [split, setSplit] = useState("");
  const isUrl = /^\s*https?:/i.test(address);

  function submit(event: SubmitEvent): void {
    event.preventDefault();
    choose(() =>
      worker.loadRemoteData(address.trim(), {
        subset: subset.trim() || undefined,
        split: split.trim() || undefined,
        encoding,
      }),
    );
  }

  return (
    <form className="stack" onSubmit={submit}>
      <TextField
        label="URL or Hub data set"
        placeholder="trl-lib/ultrafeedback_binarized"
        help="A private or gated data set needs a token, set in Preferences."
        value={address}
        onChange={setAddress}
      />
      <div className="row ends">
        <div className="grow">
          <TextField
            label="Subset"
            placeholder="default"
            disabled={isUrl}
            value={subset}
            onChange={setSubset}
          />
        </div>
        <div className="grow">
          <TextField label="Split" placeholder="train" disabled={isUrl} value={split} onChange={setSplit} />
        </div>
        <Button type="submit" disabled={address.trim() === ""}>
          Fetch
        </Button>
      </div>
    </form>
  );
}

export function DataSources({ onChosen }: { onChosen?: () => void }): ReactNode {
  const [encoding, setEncoding] = useState<string>();

  function choose(load: () => unknown): void {
    load();
    // A filter or an open row of the old data means nothing in the new.
    goTo("data");
    onChosen?.();
  }

  return (
    <>
      <EmptyState
        icon={FileUp}
        title="Drop data files anywhere"
        actions={
          <>
            <FileButton
              tone="primary"
              onFiles={(files) =>
                choose(() => openFiles(namedBlobs(files).map((file) => ({ ...file, encoding }))))
              }
            >
              Choose files
            </FileButton>
            <EncodingSelect
              label="Encoding of the files to choose or fetch"
              value={encoding}
              onChange={setEncoding}
            />
          </>
        }
      >
        JSON, JSON Lines, CSV, TSV, Parquet or xlsx, gzipped or not. Several files are joined into one set.
        They are read on this machine and sent nowhere.
      </EmptyState>
      <div className="columns">
        <Card title="From an address">
          <AddressForm {...{ choose, encoding }} />
        </Card>
        <Card title="Samples" note="A haggling game, labelled by a rule" flush>
          <ul className="list">
            {SAMPLES.map(({ id, name, about }) => (
              <li key={id}>
                <span className="grow">
                  <span className="name">{name}</span> <span className="muted">{about}</span>
                </span>
                <Button
                  size="compact"
                  aria-label={`Load the sample: ${name}`}
                  onClick={() => choose(() => worker.loadSample(id))}
                >
                  Load
                </Button>
              </li>
            ))}
          </ul>
        </Card>
      </div>
    </>
  );
}

import { Download } from "lucide-react";
import type { ReactNode } from "react";
import { formatBytes } from "../../../../toolkit.ts";
import type { ModelState } from "../../../worker/state.ts";
import { Button } from "../../components/Button.tsx";
import { Card } from "../../components/Card.tsx";
import { Facts } from "../../components/Facts.tsx";
import { formatInteger } from "../../numbers.ts";
import { useBusy, useStudio, worker } from "../../studio.ts";

function describeWeights({ origin, isTransient }: ModelState, isCached: boolean): string {
  if (origin === "starter") return "Built in. It is a demo: use a real model for real data.";
  if (origin === "folder")
    return isTransient ? "In your folder. Choose it again after a reload." : "Copied into this browser.";
  return isCached ? "Cached in this browser." : "Not downloaded yet. Training fetches them first.";
}

export function ChosenModel({ model }: { model: ModelState }): ReactNode {
  const isCached = useStudio(({ cache }) => cache.some(({ id, complete }) => id === model.name && complete));
  const isBusy = useBusy("model");
  const { family, layers, hidden, vocab, maxPositions, dtype } = model.config;
  return (
    <Card
      title="Chosen model"
      actions={
        model.origin === "hub" &&
        !isCached &&
        !model.tooBig && (
          <Button
            size="compact"
            icon={Download}
            disabled={isBusy}
            onClick={() => void worker.downloadWeights()}
          >
            Download the weights now
          </Button>
        )
      }
    >
      <Facts
        facts={{
          Name: model.name,
          Shape: `${family} ${model.config.causal ? "decoder" : "encoder"}, ${layers} layers of width ${formatInteger(hidden)}, a vocabulary of ${formatInteger(vocab)}, up to ${formatInteger(maxPositions)} tokens`,
          Weights: `${formatBytes(model.weightBytes)} in memory, in ${dtype}. ${describeWeights(model, isCached)}`,
        }}
      />
    </Card>
  );
}

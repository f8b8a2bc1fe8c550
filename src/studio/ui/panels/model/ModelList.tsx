import { Check } from "lucide-react";
import type { ReactNode } from "react";
import { formatBytes, mayNotFit } from "../../../../toolkit.ts";
import { Button } from "../../components/Button.tsx";
import { Card } from "../../components/Card.tsx";
import { shortName } from "../../names.ts";
import { useStudio, worker } from "../../studio.ts";

const LARGE_BYTES = 4 * 2 ** 30;

export function ModelList(): ReactNode {
  const device = useStudio((state) => state.device);
  const chosen = useStudio(({ model }) => (model?.origin === "folder" ? undefined : model?.name));
  const cache = useStudio((state) => state.cache);
  const listed = useStudio((state) => state.listed);
  const adapter = device.status === "ready" ? (device.software ? "software" : "hardware") : undefined;
  const hasLimit = device.status === "ready" && device.memoryLimit !== undefined;
  const memory = device.status === "ready" ? device.memory : undefined;
  const isDoubtful = (bytes: number): boolean => device.status === "ready" && mayNotFit(device, bytes);
  const note = {
    software: "Without a GPU, the first four are practical",
    hardware: memory
      ? `For a GPU of ${formatBytes(memory.bytes)}, which is a guess. Give yours in Preferences`
      : "",
  };

  return (
    <Card title="Short list" note={adapter && note[adapter]} flush>
      <table className="table models">
        <thead>
          <tr>
            <th>Model</th>
            <th className="number">Download</th>
            <th className="number">Memory</th>
            <th>
              <span className="unseen">Choice</span>
            </th>
          </tr>
        </thead>
        <tbody>
          {listed.map(({ id, about, downloadBytes, recommendedOn, weightBytes, tooBig, quantized }) => (
            <tr key={id}>
              <th scope="row">
                <span className="name">{shortName(id)}</span>{" "}
                {downloadBytes === undefined && <span className="badge">Demo</span>}
                {adapter && recommendedOn === adapter && !tooBig && !isDoubtful(weightBytes) && (
                  <span className="badge accent">Recommended</span>
                )}
                <p className="muted">{about}</p>
              </th>
              <td className="number">
                {downloadBytes === undefined ? "Built in" : formatBytes(downloadBytes)}
                {cache.some((model) => model.id === id && model.complete) && (
                  <p className="muted small">Cached</p>
                )}
              </td>
              <td className="number">
                {formatBytes(weightBytes)}
                <p className="muted small">
                  {tooBig
                    ? "Does not fit"
                    : isDoubtful(weightBytes)
                      ? "May not fit"
                      : hasLimit
                        ? "Weights fit"
                        : "For weights"}
                </p>
                {(tooBig || isDoubtful(weightBytes) || weightBytes > LARGE_BYTES) && !quantized.tooBig && (
                  <p className="muted small">{formatBytes(quantized.weightBytes)} in NF4</p>
                )}
              </td>
              <td className="number">
                <Button
                  size="compact"
                  tone={id === chosen ? "primary" : undefined}
                  icon={id === chosen ? Check : undefined}
                  aria-pressed={id === chosen}
                  aria-label={`${id === chosen ? "Chosen:" : "Choose"} ${shortName(id)}`}
                  onClick={() => void worker.chooseModel(id)}
                >
                  {id === chosen ? "Chosen" : "Choose"}
                </Button>
              </td>
            </tr>
          ))}
        </tbody>
      </table>
    </Card>
  );
}

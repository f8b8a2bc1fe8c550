import { Trash2 } from "lucide-react";
import type { ReactNode } from "react";
import { formatBytes } from "../../../../toolkit.ts";
import { Button } from "../../components/Button.tsx";
import { Card } from "../../components/Card.tsx";
import { useStudio, worker } from "../../studio.ts";

export function CacheCard(): ReactNode {
  const cache = useStudio((state) => state.cache);
  const copies = useStudio((state) => state.modelCopies);
  const total = [...cache, ...copies].reduce((sum, { bytes }) => sum + bytes, 0);
  return (
    <Card title="Cache" note={total > 0 && `${formatBytes(total)} in this browser`} flush={total > 0}>
      {total === 0 ? (
        <p className="muted">
          Nothing yet. A model from the Hub is downloaded once and kept in this browser.
        </p>
      ) : (
        <ul className="list">
          {cache.map(({ id, bytes, complete }) => (
            <li key={id}>
              <span className="grow clip" title={id}>
                {id}
              </span>
              {!complete && <span className="badge">Partial</span>}
              <span className="muted figures">{formatBytes(bytes)}</span>
              <Button
                tone="quiet"
                size="compact"
                icon={Trash2}
                aria-label={`Remove ${id} from the cache`}
                onClick={() => void worker.removeFromCache(id)}
              />
            </li>
          ))}
          {copies.map(({ name, bytes }, index) => (
            <li key={index}>
              <div className="grow">
                <p className="clip">{name}</p>
                <p className="field-help">
                  A folder's copy. It goes once it is neither chosen nor any run's base.
                </p>
              </div>
              <span className="muted figures">{formatBytes(bytes)}</span>
            </li>
          ))}
        </ul>
      )}
    </Card>
  );
}

import type { MemoryRequest } from "../backends/backend.ts";
import type { JobOptions } from "../core/job.ts";
import { Arena } from "../ops/arena.ts";
import type { Work } from "../ops/ops.ts";
import type { BaseModel } from "./base-model.ts";
import { writeTables } from "./network.ts";
import { Workspace } from "./workspace.ts";

interface Planned<C> {
  workspace: Workspace;
  capacity: C;
}

/** A workspace for work whose size is not known ahead. It is planned again when a count outgrows it. */
export class GrowingWorkspace<C extends Record<keyof C, number>> {
  private readonly base: BaseModel;
  private readonly trace: (planned: Planned<C>) => Work;
  private arena?: Arena;
  private planned?: Planned<C>;

  constructor(base: BaseModel, trace: (planned: Planned<C>) => Work) {
    this.base = base;
    this.trace = trace;
  }

  async fit(capacity: C, request: MemoryRequest, job: JobOptions): Promise<Planned<C>> {
    const current = this.planned;
    const names = Object.keys(capacity) as (keyof C)[];
    if (current && names.every((name) => capacity[name] <= current.capacity[name])) return current;
    this.dispose();
    const { backend, config } = this.base;
    this.arena = new Arena();
    const planned = { workspace: new Workspace(this.arena), capacity };
    const work = planned.workspace.trace(() => this.trace(planned));
    await backend.allocate(this.arena, request);
    writeTables(backend, planned.workspace, config);
    await backend.prepare(work, job);
    return (this.planned = planned);
  }

  dispose(): void {
    this.arena?.dispose();
    this.planned = undefined;
  }
}

/** Rounds a count up, so that a workspace is not replaced token by token as a text is typed. */
export function withHeadroom(count: number): number {
  return 256 * Math.ceil(count / 256);
}

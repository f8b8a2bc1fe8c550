// Activation memory, planned by tracing: the passes are walked once at full capacity, asking for
// buffers by name, before anything is allocated. So the plan cannot differ from what the passes use.
import { type Arena, type DeviceBuffer, growBuffer } from "../ops/arena.ts";
import type { Matrix } from "../ops/matrix.ts";
import type { Work } from "../ops/ops.ts";

export class Workspace {
  private readonly arena: Arena;
  private readonly buffers = new Map<string, DeviceBuffer>();
  private isTracing = false;

  constructor(arena: Arena) {
    this.arena = arena;
  }

  /** Walks `work` without running it, making room for all that it asks for. */
  trace(work: () => Work): Work {
    this.isTracing = true;
    const ops = [...work()];
    this.isTracing = false;
    return ops;
  }

  /** Room for `words` 32-bit values. Every caller of one name gets the same buffer. */
  buffer(name: string, words: number): DeviceBuffer {
    let buffer = this.buffers.get(name);
    if (this.isTracing) {
      buffer ??= this.arena.reserve(name, 0);
      growBuffer(buffer, 4 * words);
      this.buffers.set(name, buffer);
    }
    if (!buffer || buffer.bytes < 4 * words) throw new Error(`The memory plan has no room for "${name}".`);
    return buffer;
  }

  /** A buffer that the plan may not have needed. */
  find(name: string): DeviceBuffer | undefined {
    return this.buffers.get(name);
  }

  matrix(name: string, rows: number, cols: number): Matrix {
    return { buffer: this.buffer(name, rows * cols), start: 0, rows, cols };
  }
}

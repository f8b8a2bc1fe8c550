// Gives out a WebAssembly memory, which can grow but never shrink. The lowest gap that fits is taken.
export const PAGE_BYTES = 2 ** 16;

export class Heap {
  private readonly memory: WebAssembly.Memory;
  /** In order of address. */
  private readonly gaps: { start: number; end: number }[];
  /** From here on nothing was ever given out, so it is still zeros and takes no room in the host. */
  private untouched: number;

  constructor(memory: WebAssembly.Memory, start: number, end: number) {
    this.memory = memory;
    this.gaps = [{ start, end }];
    this.untouched = start;
  }

  /** The address of `bytes` zeros, or undefined if there is no room. */
  take(bytes: number): number | undefined {
    const gap = this.gaps.find(({ start, end }) => end - start >= bytes);
    if (!gap || !this.growTo(gap.start + bytes)) return undefined;
    const { start } = gap;
    gap.start += bytes;
    new Uint32Array(this.memory.buffer, start, Math.min(bytes, this.untouched - start) / 4).fill(0);
    this.untouched = Math.max(this.untouched, gap.start);
    return start;
  }

  release(start: number, bytes: number): void {
    const { gaps } = this;
    const end = start + bytes;
    const touching = gaps.filter((gap) => gap.end === start || gap.start === end);
    const merged = {
      start: Math.min(start, ...touching.map((gap) => gap.start)),
      end: Math.max(end, ...touching.map((gap) => gap.end)),
    };
    gaps.splice(gaps.filter((gap) => gap.end < start).length, touching.length, merged);
  }

  private growTo(bytes: number): boolean {
    const pages = Math.ceil((bytes - this.memory.buffer.byteLength) / PAGE_BYTES);
    try {
      if (pages > 0) this.memory.grow(pages);
      return true;
    } catch {
      return false;
    }
  }
}

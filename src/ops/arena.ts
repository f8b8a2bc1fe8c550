// Memory is planned before it is taken: an arena lists buffers and knows their total. A back end allocates it at once.

/** Only a name for some memory. The back end that allocated it knows where that is. */
export interface DeviceBuffer {
  label: string;
  /** A multiple of 16. */
  bytes: number;
}

export function growBuffer(buffer: DeviceBuffer, bytes: number): void {
  buffer.bytes = Math.max(buffer.bytes, 16 * Math.ceil(bytes / 16));
}

export class Arena {
  readonly buffers: DeviceBuffer[] = [];
  /** Set by the back end while the buffers are allocated. */
  free?: () => void;

  reserve(label: string, bytes: number): DeviceBuffer {
    const buffer = { label, bytes: 16 };
    growBuffer(buffer, bytes);
    this.buffers.push(buffer);
    return buffer;
  }

  get bytes(): number {
    return this.buffers.reduce((sum, buffer) => sum + buffer.bytes, 0);
  }

  get largestBytes(): number {
    return this.buffers.reduce((most, buffer) => Math.max(most, buffer.bytes), 0);
  }

  dispose(): void {
    this.free?.();
    this.free = undefined;
  }
}

export interface Progress {
  /** What is under way, for a person: "Downloading model.safetensors". */
  label: string;
  done: number;
  total: number;
  unit?: "bytes";
}

/** How a caller watches and stops anything slow. A stopped job rejects with the signal's reason. */
export interface JobOptions {
  signal?: AbortSignal;
  onProgress?: (progress: Progress) => void;
}

/** Ends early, without an error, if the signal aborts. */
export function sleep(milliseconds: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const end = (): void => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", end);
      resolve();
    };
    const timer = setTimeout(end, milliseconds);
    signal?.addEventListener("abort", end);
  });
}

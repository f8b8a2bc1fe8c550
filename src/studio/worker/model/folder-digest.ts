// Tells a model's folder from others of its name, and knows it when it is chosen again.
import { textKey } from "../../../toolkit.ts";
import type { NamedBlob } from "../dropped-files.ts";

export const MODEL_FILE = /\.(json|safetensors|jinja)$|^value_head\.bin$/;
const SAMPLES = 16;
const SAMPLE_BYTES = 4096;

/** Weights run to gigabytes, so each file is read at evenly spaced places, from its start to its end. */
export async function digestOfFolder(files: NamedBlob[]): Promise<number> {
  const parts: string[] = [];
  const needed = files.filter(({ name }) => MODEL_FILE.test(name));
  for (const { name, blob } of needed.sort((a, b) => (a.name < b.name ? -1 : 1))) {
    const stride = Math.max(0, blob.size - SAMPLE_BYTES) / (SAMPLES - 1);
    const starts = Array.from({ length: SAMPLES }, (_, index) => Math.round(index * stride));
    const samples = await new Blob(
      starts.map((start) => blob.slice(start, start + SAMPLE_BYTES)),
    ).arrayBuffer();
    parts.push(name, String(blob.size), new Uint8Array(samples).join());
  }
  return textKey(parts);
}

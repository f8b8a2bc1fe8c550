import { availableParallelism, totalmem } from "node:os";
import type { Backend } from "./backend.ts";
import { chooseBackend, type OpenOptions } from "./choose.ts";
import { openNodeCpu } from "./wasm/node.ts";
import { nodeHasHardwareGpu, openNodeGpu } from "./webgpu/node.ts";

export function openNodeBackend(options: OpenOptions = {}): Promise<Backend> {
  return chooseBackend(
    {
      cores: availableParallelism(),
      hasHardwareGpu: nodeHasHardwareGpu,
      openGpu: openNodeGpu,
      openCpu: openNodeCpu,
    },
    { hostMemory: totalmem() / 2, ...options },
  );
}

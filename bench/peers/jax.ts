import { defaultDevice, init } from "@jax-js/jax";

export async function startJax(): Promise<void> {
  if (!(await init("webgpu")).includes("webgpu")) throw new Error("jax-js found no WebGPU.");
  defaultDevice("webgpu");
}

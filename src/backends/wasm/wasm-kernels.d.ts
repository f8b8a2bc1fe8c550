/** Made by scripts/vite/wasm-kernels.js. */
declare module "virtual:wasm-kernels" {
  const built: {
    /** Modules in base64: with WebAssembly SIMD alone, and with relaxed SIMD's fused multiply-add. */
    plain: string;
    relaxed: string;
    parameters: Record<string, string[]>;
  };
  export default built;
}

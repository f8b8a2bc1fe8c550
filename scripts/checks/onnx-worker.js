// The worker of onnx-browser.js. It opens one model as the studio does, and answers each of its calls.
import { hubSource } from "../../src/hub/sources.ts";
import { memoryStore } from "../../src/platform/browser/blob-store.ts";

async function generate(policy, { prompt, sampling, stopAfter }) {
  const stop = new AbortController();
  const streamed = [];
  const started = performance.now();
  if (stopAfter !== undefined) setTimeout(() => stop.abort(new Error("Stopped.")), stopAfter);
  const completions = await policy.generate(prompt, sampling, {
    signal: stop.signal,
    onText: (index, text) => (streamed[index] = text),
  });
  return { completions, streamed, seconds: (performance.now() - started) / 1000 };
}

async function run({ kind, id, endpoint, token, device, calls }) {
  const options = { source: hubSource(id, { store: memoryStore(), endpoint, token }), device };
  const model =
    kind === "policy"
      ? await (await import("../../src/studio/worker/onnx/policy.ts")).createOnnxPolicy(options)
      : await (await import("../../src/studio/worker/onnx/reward.ts")).createOnnxReward(options);
  const answers = [];
  for (const call of calls)
    answers.push(await (kind === "policy" ? generate(model, call) : model.score(call)).catch(failure));
  await model.dispose();
  return { device: model.device, answers };
}

const failure = (error) => ({ error: `${error.name}: ${error.message}` });

globalThis.onmessage = async ({ data }) => globalThis.postMessage(await run(data).catch(failure));

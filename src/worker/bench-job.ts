// Merit's own benchmark, on the visitor's GPU.
import { benchmarkDevice } from "../bench/benchmark.ts";
import { formatBenchmark } from "../bench/report.ts";
import { onGpu, releaseAllBut, tunedGpu } from "./device.ts";
import { runJob } from "./jobs.ts";
import { refuseDuringRun } from "./model-jobs.ts";
import { studio } from "./state.ts";

export function runBenchmark(): Promise<void> {
  return runJob(
    { lane: "bench", label: "Measuring the GPU", failure: "Could not measure the GPU" },
    (job) => {
      refuseDuringRun();
      return onGpu(async () => {
        releaseAllBut();
        const report = await benchmarkDevice(await tunedGpu(job), job);
        studio.setState({ benchmark: formatBenchmark(report) });
      });
    },
  );
}

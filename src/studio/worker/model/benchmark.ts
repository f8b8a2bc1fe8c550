// Merit's own benchmark, on the visitor's device.
import { benchmarkDevice } from "../../../bench/benchmark.ts";
import { formatBenchmark } from "../../../bench/report.ts";
import { currentGpu, onGpu, releaseAllBut } from "../device.ts";
import { runJob } from "../jobs.ts";
import { refuseDuringRun } from "./choose.ts";
import { studio } from "../state.ts";

export function runBenchmark(): Promise<void> {
  return runJob(
    { channel: "bench", label: "Measuring the device", failure: "Could not measure the device" },
    (job) => {
      refuseDuringRun();
      return onGpu(async () => {
        releaseAllBut();
        const report = await benchmarkDevice(await currentGpu(), job);
        studio.setState({ benchmark: formatBenchmark(report) });
      });
    },
  );
}

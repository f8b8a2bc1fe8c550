// Merit's own benchmark, on the visitor's device.
import { benchmarkDevice } from "../../../bench/benchmark.ts";
import { formatBenchmark } from "../../../bench/report.ts";
import { currentDevice, releaseAllBut } from "../device.ts";
import { runJob } from "../jobs.ts";
import type { Session } from "../session.ts";
import { refuseDuringRun } from "./choose.ts";

export function runBenchmark(session: Session): Promise<void> {
  return runJob(session, "bench", "Measuring the device", "Could not measure the device", (job) => {
    refuseDuringRun(session);
    return session.onDevice(async () => {
      releaseAllBut(session);
      const report = await benchmarkDevice(await currentDevice(session), job);
      session.publish({ benchmark: formatBenchmark(report) });
    });
  });
}

// The worker's entry, and the list of everything that the page may ask of it.
import { expose } from "comlink";
import { refreshAudit } from "./audit-job.ts";
import { runBenchmark } from "./bench-job.ts";
import * as bestOf from "./best-of-jobs.ts";
import * as commands from "./commands.ts";
import * as compare from "./compare-job.ts";
import {
  addData,
  answerQuestion,
  loadRemoteData,
  loadSample,
  mapColumns,
  removeDataFile,
  setEncoding,
  setValidationData,
} from "./data-jobs.ts";
import { countRows, exportRows, pageOfRows, viewRow } from "./data-views.ts";
import { heldOutExchange, previewTemplate } from "./encoding.ts";
import * as inspect from "./inspect-jobs.ts";
import { setError, stopJob } from "./jobs.ts";
import * as labels from "./label-jobs.ts";
import { chooseModel, downloadWeights, loadTemplate, removeFromCache, setTemplate } from "./model-jobs.ts";
import { refreshPlan } from "./plan-job.ts";
import { explain, scorePlayground } from "./playground-jobs.ts";
import { scoreText } from "./rewards.ts";
import * as runs from "./run-jobs.ts";
import { viewRuns } from "./run-list.ts";
import { exportNewJob, exportRun } from "./run-transfers.ts";
import { serverModels, setFolder } from "./samplers.ts";
import { choose, warnOfStorage } from "./session.ts";
import { answerSideQuestion, loadSideFiles, setSideEncoding } from "./side-files.ts";
import { start } from "./start.ts";
import { studio, type StudioState } from "./state.ts";
import * as training from "./train-job.ts";

/** Sends the whole state, and from then on the parts that change. */
function watch(send: (changes: Partial<StudioState>) => void): void {
  send(studio.getState());
  studio.subscribe((state, before) => {
    const changed = Object.entries(state).filter(
      ([key, value]) => value !== before[key as keyof StudioState],
    );
    send(Object.fromEntries(changed));
  });
}

const api = {
  ...{ watch, start, stopJob, setError, warnOfStorage, ...commands },
  ...{ addData, answerQuestion, loadRemoteData, loadSample, mapColumns },
  ...{ removeDataFile, setEncoding, setValidationData },
  ...{ refreshAudit, countRows, pageOfRows, viewRow, exportRows },
  ...{ chooseModel, downloadWeights, removeFromCache, loadTemplate, setTemplate, previewTemplate },
  ...{ refreshPlan, ...training, ...compare, runBenchmark, scoreText, heldOutExchange },
  ...{ ...runs, viewRuns, exportRun, exportNewJob },
  ...{ choose, loadSideFiles, answerSideQuestion, setSideEncoding, ...labels },
  ...{ ...inspect, scorePlayground, explain },
  ...{ ...bestOf, serverModels, setFolder },
};

export type WorkerApi = typeof api;

expose(api);

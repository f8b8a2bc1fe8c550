// The worker's entry, and the list of everything that the page may ask of it.
import { expose } from "comlink";
import { refreshAudit } from "./data/audit.ts";
import { runBenchmark } from "./model/benchmark.ts";
import * as bestOf from "./best-of/sample.ts";
import * as commands from "./commands.ts";
import * as compare from "./policy/compare.ts";
import {
  addData,
  answerQuestion,
  loadRemoteData,
  loadSample,
  mapColumns,
  removeDataFile,
  setEncoding,
  setValidationData,
} from "./data/load.ts";
import { countRows, exportRows, pageOfRows, viewRow } from "./data/views.ts";
import { heldOutExchange, previewTemplate } from "./model/encoding.ts";
import * as inspect from "./inspect/evaluate.ts";
import { setError, stopJob } from "./jobs.ts";
import * as labels from "./data/labels.ts";
import { chooseModel, downloadWeights, loadTemplate, removeFromCache, setTemplate } from "./model/choose.ts";
import { refreshPlan } from "./train/plan.ts";
import { explain, scorePlayground } from "./inspect/playground.ts";
import { scoreText } from "./model/rewards.ts";
import * as runs from "./runs/manage.ts";
import { viewRuns } from "./runs/list.ts";
import { exportNewJob, exportRun } from "./runs/transfers.ts";
import { serverModels, setFolder } from "./best-of/samplers.ts";
import { choose, warnOfStorage } from "./session.ts";
import { answerSideQuestion, loadSideFiles, setSideEncoding } from "./data/side-files.ts";
import { start } from "./start.ts";
import { studio, type StudioState } from "./state.ts";
import * as training from "./train/train.ts";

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

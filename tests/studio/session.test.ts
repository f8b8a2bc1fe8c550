import { readFileSync } from "node:fs";
import { beforeAll, describe, expect, it } from "vitest";
import { useStudios } from "./support.ts";

const LINES = readFileSync("public/samples/pairs.jsonl", "utf8").split("\n").slice(0, 20);
const EXCHANGE = { prompt: [{ role: "user", content: "Would you take 40?" }], response: "I can do 55." };

const openStudio = useStudios();

const dataDrop = (name, text) => ({ kind: "data", name, files: [{ name, blob: new Blob([text]) }] });
const errorsOf = ({ session }) => Object.values(session.state.errors).filter(Boolean);

async function readyToTrain(host?) {
  const studio = await openStudio(host);
  await studio.openDrop(dataDrop("pairs.jsonl", LINES.join("\n")));
  await studio.chooseModel("starter");
  await studio.changeSettings({ maxSteps: "4", batchSize: "2", valFraction: "0.2" });
  return studio;
}

describe("a studio that has trained", () => {
  let studio, score;
  beforeAll(async () => {
    studio = await readyToTrain();
    await studio.train();
    ({ score } = await studio.scoreText(EXCHANGE));
  });

  it("shows the finished run and its adapter", () => {
    const { data, device, run, adapter, runs } = studio.session.state;
    expect(errorsOf(studio)).toEqual([]);
    expect(device).toMatchObject({ status: "ready", kind: "cpu" });
    expect(data.read).toMatchObject({ kind: "pair", examples: 20, train: 16, validation: 4 });
    expect(run).toMatchObject({ status: "finished", step: 4, data: "pairs.jsonl", validationRows: 4 });
    expect(adapter).toMatchObject({ id: run.id, name: "starter-reward", hasHead: true, onlyCopy: true });
    expect(runs).toHaveLength(1);
  });

  it("scores a text alike in Train and in the playground", async () => {
    const [same, other] = await studio.scorePlayground(EXCHANGE.prompt, [EXCHANGE.response, "No."]);
    expect(same.scored.score).toBeCloseTo(score, 5);
    expect(other.scored.score).not.toBeCloseTo(score, 5);
  });

  it("inspects the rows that the run held out, and knows those that it saw", async () => {
    await studio.refreshInspection();
    const { inspection, run } = studio.session.state;
    expect(inspection).toMatchObject({ source: "held-out", rows: 4, seenRows: 0, unscored: 0 });
    expect(inspection.mistakeRows).toHaveLength(4 * (1 - run.evals.at(-1).eval_accuracy));
    await studio.choose({ rows: "all" });
    await studio.refreshInspection();
    expect(studio.session.state.inspection).toMatchObject({ source: "all", rows: 20, seenRows: 16 });
  });

  it("ranks best-of-n's candidates by that reward", async () => {
    await studio.choose({ n: "3", maxNewTokens: "8", seed: "1" });
    await studio.sampleBestOf(EXCHANGE.prompt, "");
    const { candidates } = studio.session.state.sampling.result;
    const scores = candidates.map((each) => each.score);
    expect(scores).toHaveLength(3);
    expect(scores).toEqual(scores.toSorted((a, b) => b - a));
    expect((await studio.scoreText({ ...EXCHANGE, response: candidates[0].text })).score).toBeCloseTo(
      scores[0],
      5,
    );
  });

  it("finds it all again after a reload", async () => {
    const next = await studio.reload();
    for (const part of ["data", "model", "settings", "adapters", "runs", "run"])
      expect(next.session.state[part], part).toEqual(studio.session.state[part]);
    expect(next.session.state.choices.reward).toBe(studio.session.state.run.id);
    expect((await next.scoreText(EXCHANGE)).score).toBe(score);
  });

  it("shares nothing with a session on another store", async () => {
    const { session } = await openStudio();
    expect(session.state).toMatchObject({ started: true, runs: [], adapters: [], revision: 1 });
    expect([session.state.data, session.model, session.runtime.loaded.length]).toEqual([
      undefined,
      undefined,
      0,
    ]);
  });

  it("resumes a stopped run after a reload, and ends where an unbroken run does", async () => {
    const first = await readyToTrain();
    first.watch(({ run }) => {
      if (run?.status === "running" && run.step === 0) first.pauseRun();
      if (run?.status === "paused") void first.stopJob("train");
    });
    await first.train();
    const next = await first.reload();
    expect(next.session.state.run).toMatchObject({ status: "stopped", step: 1 });
    await next.continueRun(next.session.state.run.id);
    expect(next.session.state.run).toMatchObject({ status: "finished", step: 4 });
    expect((await next.scoreText(EXCHANGE)).score).toBe(score);
  });
});

describe("a job that fails", () => {
  it("names the file, and keeps the data that was there", async () => {
    const studio = await readyToTrain();
    await studio.openDrop(dataDrop("empty.jsonl", ""));
    const { errors, data } = studio.session.state;
    expect(errors.data).toEqual({
      title: "Could not read the data",
      message: expect.stringContaining("empty.jsonl"),
    });
    expect(data.read.examples).toBe(20);
  });

  it("says why no device opened, and leaves no run", async () => {
    const studio = await readyToTrain({ openBackend: () => Promise.reject(new Error("No adapter.")) });
    await studio.train();
    expect(studio.session.state).toMatchObject({
      device: { status: "missing", reason: "No adapter." },
      errors: { train: { title: "The run failed", message: "No adapter." } },
      training: undefined,
      runs: [],
    });
  });
});

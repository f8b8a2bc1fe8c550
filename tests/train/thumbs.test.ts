// True and false labels. The figures are from SciPy's mannwhitneyu and entropy, and PyTorch's BCE with logits.
import { afterAll, describe, expect, it } from "vitest";
import { evaluateRows } from "../../src/inspect/evaluate.ts";
import { evaluate, loadDataset, RewardModel, RewardTrainer } from "../../src/node.ts";
import { binary } from "../../src/train/objectives/binary.ts";
import { judgeReward } from "../../src/train/verdict/reward.ts";
import { scratch } from "../cli/support.ts";
import { range, rowsOf, single } from "../inspect/helpers.ts";
import { testRuntime } from "../support/backends.ts";

const SCORES = range(40).map((at) => (((at * 7) % 11) - 5) / 2);
const EXAMPLES = SCORES.map((score, at) =>
  single(at, "a".repeat(1 + (at % 4)), Number(score + ((at * 3) % 5) - 2 > 0.5)),
);
const [AUC, LENGTH_AUC, LOSS, ENTROPY, GAP] = [
  0.8933333333333333, 0.5933333333333334, 0.4583395207151709, 0.6615632381579821, 0.12964204832465231,
].map((value) => expect.closeTo(value, 12));

function validationOf(examples) {
  const rows = examples.map((example) => ({ example, target: example.value }));
  return { eval_rows: rows.length, ...binary.evaluate(SCORES, { validation: rows, train: rows }) };
}

describe("the figures", () => {
  it("of a validation are SciPy's and PyTorch's", () => {
    const line = validationOf(EXAMPLES);
    expect(line).toMatchObject({
      eval_auc: AUC,
      eval_baseline_auc: LENGTH_AUC,
      eval_loss: LOSS,
      eval_calibration_error: GAP,
      eval_positives: 15,
    });
    expect(judgeReward(line).outcome).toBe("better");
  });

  it("of an evaluation are too", async () => {
    expect(await evaluateRows(EXAMPLES, rowsOf(SCORES), { isLogit: true })).toMatchObject({
      metrics: [
        { id: "auc", model: { value: AUC }, baseline: { value: LENGTH_AUC } },
        { id: "log_loss", model: { value: LOSS }, baseline: { value: ENTROPY } },
      ],
      calibration: { error: GAP },
      mistakeCount: 10,
      verdict: { outcome: "better" },
    });
  });

  it("claim nothing from labels that are all alike", async () => {
    const alike = EXAMPLES.map((example) => ({ ...example, value: 1 }));
    expect(judgeReward(validationOf(alike)).outcome).toBe("unclear");
    const { verdict } = await evaluateRows(alike, rowsOf(SCORES), { isLogit: true });
    expect(verdict.sentence).toContain("no AUC");
  });
});

describe("a run", () => {
  const { here } = scratch();
  const runtime = testRuntime({ logger: { info() {}, warn() {} } });
  const rows = range(8).map((at) => ({
    prompt: `${at}?`,
    completion: at % 2 ? "Thank you." : "No.",
    label: at % 2 === 1,
  }));
  const train = (name, args, trainDataset = rows) =>
    new RewardTrainer({
      runtime,
      model: "starter",
      trainDataset,
      args: { outputDir: here(name), maxSteps: 4, valFraction: 0, ...args },
    }).train();
  afterAll(() => runtime.dispose());

  it.each([
    ["binary", "auc"],
    [undefined, "mse"],
  ])("with the objective %s gives an adapter that is judged by %s", async (objective, id) => {
    await train(id, { objective });
    const reward = await RewardModel.fromPretrained(here(id), { runtime });
    const { evaluation } = await evaluate(reward, await loadDataset(rows, { runtime }), { probes: 0 });
    expect(evaluation.metrics[0].id).toBe(id);
  });

  it("refuses ratings", async () => {
    const rated = rows.map((row, label) => ({ ...row, label }));
    await expect(train("rated", { objective: "binary" }, rated)).rejects.toThrow("has a label of 2");
  });
});

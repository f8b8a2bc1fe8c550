import { describe, it } from "vitest";
import { listTargets } from "../../src/model/targets.ts";
import { onEachBackend } from "../support/backends.ts";
import { expectClose, numericalGradient, randomValues, Rig } from "../support/kernels.ts";

onEachBackend(
  (device) => {
    describe("log-probabilities", () => {
      it.each([3, 200])("match their twin, chunk by chunk, on logits up to %d", async (scale) => {
        const rig = new Rig();
        const [readouts, vocab, cols, sequences] = [5, 261, 264, 3];
        // Readout 1 has a repeated target and one that differs; readout 3 has the vocabulary's last token.
        const list = [
          [0, 7, 0],
          [1, 9, 0],
          [1, 9, 1],
          [1, 0, 2],
          [2, 130, 1],
          [3, 260, 2],
          [4, 5, 0],
        ].map(([readout, token, sequence]) => ({ readout, token, sequence }));
        const values = randomValues(readouts * vocab, 1, scale);
        const dScores = randomValues(sequences, 2);
        const twin = (logits) => {
          const scores = new Float64Array(sequences);
          for (const { readout, token, sequence } of list) {
            const row = logits.subarray(readout * vocab, (readout + 1) * vocab);
            scores[sequence] += row[token] - Math.log(row.reduce((sum, logit) => sum + Math.exp(logit), 0));
          }
          return scores;
        };
        const padded = (all, fill) =>
          new Float32Array(readouts * cols).map((_, at) =>
            at % cols < vocab ? all[Math.floor(at / cols) * vocab + (at % cols)] : fill,
          );
        const arrays = Object.entries(listTargets(list, readouts, sequences)).map(([name, words]) => [
          name,
          rig.buffer(words),
        ]);
        const buffers = {
          ...Object.fromEntries(arrays),
          logSumExp: rig.buffer(readouts),
          logProbs: rig.buffer(list.length),
          scores: rig.buffer(sequences + 1),
        };
        const chunks = [
          [0, 3],
          [3, 2],
        ].map(([firstReadout, rows]) => ({
          logits: rig.matrix(
            rows,
            cols,
            padded(values, NaN).subarray(firstReadout * cols, (firstReadout + rows) * cols),
          ),
          firstReadout,
          vocab,
          buffers,
        }));

        await rig.run(device.backend, [
          ...chunks.map((chunk) => ({ op: "logProbs", ...chunk, logProbs: buffers.logProbs })),
          { op: "sequenceSums", sequences, targets: list.length, sentinel: 4, buffers },
          ...chunks.map((chunk) => ({ op: "logProbsBackward", ...chunk, dScores: rig.buffer(dScores) })),
        ]);

        expectClose(rig.result(buffers.scores), [...twin(Float64Array.from(values)), 4]);
        // A log-sum-exp near 200 is itself good to only 1.5e-5 in f32.
        const tolerance = scale > 100 ? 2e-5 : 2e-6;
        expectClose(
          chunks.flatMap(({ logits }) => [...rig.result(logits)]),
          padded(numericalGradient(twin, values, dScores), 0),
          tolerance,
        );
      });
    });

    it("averages the likelihood over the step's target tokens, however many sequences a row holds", async () => {
      const rig = new Rig();
      const scores = randomValues(70, 1, 9);
      const buffers = {
        scores: rig.buffer(scores),
        targets: undefined,
        dScores: rig.buffer(70),
        losses: rig.buffer(4),
      };
      await rig.run(device.backend, [
        { op: "rowLoss", kind: "likelihood", rows: 3, sequences: 70, divisor: 200, firstRow: 1, buffers },
      ]);
      expectClose(rig.result(buffers.losses).subarray(1), [
        -scores.reduce((sum, score) => sum + score) / 200,
        0,
        0,
      ]);
      expectClose(
        rig.result(buffers.dScores),
        scores.map(() => -1 / 200),
      );
    });
  },
  { groupsPerDispatch: 2 },
);

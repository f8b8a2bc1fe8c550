// Prints Merit's tokens for rows, for real_models.py. Reads { model, template, rows } from standard input.
import { json } from "node:stream/consumers";
import { createRuntime } from "merit-studio";
import { createExchangeEncoder, openWeights } from "merit-studio/toolkit";

const { model: name, template, rows } = await json(process.stdin);
const { model } = await openWeights(createRuntime(), { model: name }, {});
const encoder = createExchangeEncoder(model, { template });

const encoded = rows.map(([prompt, response]) => {
  const { sequence, reason } = encoder.encode(prompt, response);
  if (!sequence) return { reason };
  const { ids, secondSegment = Infinity } = sequence;
  const types = Array.from(ids, (_, index) => Number(index >= secondSegment));
  return { ids: [...ids], ...(model.config.readsPairs && { types }) };
});
console.log(JSON.stringify(encoded));

// The next-token targets of a forest, listed both by readout and by sequence, so that each sum has one writer.

export interface Target {
  readout: number;
  token: number;
  sequence: number;
}

export interface TargetArrays {
  /** (token, sequence) pairs, readout by readout. */
  targets: Uint32Array;
  targetStarts: Uint32Array;
  /** Indices into `targets`, sequence by sequence, each in the order in which they were given. */
  sequenceTargets: Uint32Array;
  sequenceStarts: Uint32Array;
}

/** Where each group begins in a list sorted by group, and where the last ends. */
function startsOf(groupOfItem: number[], groups: number): Uint32Array {
  const starts = new Uint32Array(groups + 1);
  for (const group of groupOfItem) starts[group + 1]++;
  for (let group = 0; group < groups; group++) starts[group + 1] += starts[group];
  return starts;
}

export function listTargets(targets: Target[], readouts: number, sequences: number): TargetArrays {
  const order = [...targets.keys()].sort((a, b) => targets[a].readout - targets[b].readout);
  const byReadout = order.map((index) => targets[index]);
  return {
    targets: Uint32Array.from(byReadout.flatMap(({ token, sequence }) => [token, sequence])),
    targetStarts: startsOf(
      byReadout.map(({ readout }) => readout),
      readouts,
    ),
    sequenceTargets: Uint32Array.from(byReadout.keys()).sort(
      (a, b) => byReadout[a].sequence - byReadout[b].sequence || order[a] - order[b],
    ),
    sequenceStarts: startsOf(
      byReadout.map(({ sequence }) => sequence),
      sequences,
    ),
  };
}

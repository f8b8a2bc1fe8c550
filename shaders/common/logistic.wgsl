// The cross-entropy of σ(logit) against a share from 0 to 1, and its slope. Finite for any logit.
fn logisticLoss(logit: f32, share: f32) -> vec2f {
  let x = exp(-abs(logit));
  // Near 1, WGSL's log has only an absolute error bound.
  let logOnePlus = select(log(1.0 + x), x * (1.0 - x * (0.5 - x / 3.0)), x < 0.01);
  let chances = sigmoid(vec4f(logit, -logit, 0.0, 0.0));
  return vec2f(
    share * max(-logit, 0.0) + (1.0 - share) * max(logit, 0.0) + logOnePlus,
    (1.0 - share) * chances.x - share * chances.y,
  );
}

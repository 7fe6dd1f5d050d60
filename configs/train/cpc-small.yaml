# Chosen on validation speakers, for what a CPU learns in minutes from under an hour of speech.
model:
  width: 64
  context_width: 256
  lstm_layers: 2
  predictor: shared
  attention_heads: 4
  feedforward_width: 512
  dropout: 0
  negatives: 32
  logit_scale: sqrt
data: {group_size: 1, speed_range: 0.15}  # negatives from the same window
optimizer: {lr: 2.0e-3, beta2: 0.98, warmup_steps: 100, decay_steps: 4000}
trainer: {max_steps: 4000}
callbacks:
  prediction: {every_n_steps: 500}
  decoding: {every_n_steps: 2000}
  generalization: {every_n_steps: 2000, first_lag_ms: -200, last_lag_ms: 400, lag_step_ms: 20}

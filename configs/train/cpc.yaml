# The big model of Nguyen et al. 2020, whose shape is the schema's default.
optimizer: {lr: 2.0e-4, warmup_steps: 200}  # at the full rate from the start, it falls back to chance
trainer: {max_steps: 200000}
callbacks:
  prediction: {every_n_steps: 5000}
  decoding: {every_n_steps: 50000, max_tokens: 50000}
  generalization: {every_n_steps: 50000, max_tokens: 50000, controls: [logmel], across: []}

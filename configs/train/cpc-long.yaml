# A wider small CPC that trains for longer: neurophone train configs/train/cpc-long.yaml data.root=…
network: cpc
model: {width: 128, context_width: 384, feedforward_width: 768, dropout: 0.1}
data: {speed_range: 0.2}
optimizer: {weight_decay: 0.05, warmup_steps: 300, decay_steps: 7000}
trainer: {max_steps: 7000}
callbacks:
  prediction: {every_n_steps: 1000}
  decoding: {every_n_steps: 1750, first_lag_ms: 0, last_lag_ms: 90, c: 0.01, controls: [logmel]}
  generalization: null

output: /runs/v1/cpc
seed: 0
size: small
wandb:
  mode: disabled
  project: neurophone
  entity: null
  group: null
network: cpc
model:
  width: 4
  context_width: 8
  lstm_layers: 2
  steps_ahead: 3
  predictor: shared
  attention_heads: 2
  feedforward_width: 8
  dropout: 0.0
  negatives: 32
  first_bias_sd: 0.0
  logit_scale: sqrt
data:
  root: /runs/v1/tones
  alignments: null
  synthetic: english
  validation_speakers: null
  test_speakers: null
  split_by: speaker
  split_seed: 0
  batch_size: 2
  window_samples: 4800
  group_size: 1
  group_by: speaker
  max_hours: null
  speed_range: 0.15
optimizer:
  lr: 0.002
  beta1: 0.9
  beta2: 0.98
  weight_decay: 0.0
  warmup_steps: 0
  decay_steps: 4000
trainer:
  max_steps: 4
  accelerator: auto
  devices: 1
  num_nodes: 1
  precision: 32-true
  log_every_n_steps: 2
  enable_progress_bar: true
checkpoint:
  every_n_steps: 1000
  every_minutes: 10.0
callbacks:
  layers: null
  latency: null
  diversity: null
  encoding: null
  similarity: null
  prediction:
    every_n_steps: 500
    windows: 12
  decoding: null
  generalization: null
  timecourse: null

output: /runs/v1/slowfast
seed: 0
size: small
wandb:
  mode: disabled
  project: neurophone
  entity: null
  group: null
network: slowfast
model:
  listeners: 2
  hidden_units: 4
data:
  root: null
  listener: null
  layer: null
  batch_size: 32
  tokens_per_class: 40
  copies: 2
  copy_variance: 1.0e-05
optimizer:
  lr: 0.002
  beta1: 0.9
  beta2: 0.999
  weight_decay: 0.0
  warmup_steps: 0
  decay_steps: null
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
  prediction: null
  decoding: null
  generalization: null
  timecourse:
    every_n_steps: null
    blocks:
    - reversed
    - canonical
    - reversed
    tokens_per_class: 4
    slow_lr: 0.01
    fast_lr: 0.18
    slow_decay: 0.0
    fast_decay: 0.0
    decay: l2
    optimizer: sgd
    teacher: labels
    controls: []

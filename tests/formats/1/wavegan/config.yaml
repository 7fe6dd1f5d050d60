output: /runs/v1/wavegan
seed: 0
size: small
wandb:
  mode: disabled
  project: neurophone
  entity: null
  group: null
network: wavegan
model:
  width: 1
  layers: 4
  frames: 12
  latent_size: 3
  phase_shuffle: 0
  critic_updates: 2
  penalty_weight: 10.0
data:
  root: /runs/v1/tones
  alignments: null
  synthetic: english
  validation_speakers: 0
  test_speakers: 0
  split_by: speaker
  split_seed: 0
  batch_size: 4
  syllables: null
  closure: true
  sa_sentences: true
  max_tokens: null
  speaker_half: null
optimizer:
  lr: 0.002
  beta1: 0.5
  beta2: 0.9
  weight_decay: 0.0
  warmup_steps: 0
  decay_steps: 4500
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
  diversity:
    every_n_steps: 500
    examples: 4
  encoding: null
  similarity: null
  prediction: null
  decoding: null
  generalization: null
  timecourse: null

name: WaveGAN for lifelike syllables
description: Which settings bring a small generator's outputs nearest to the syllables of speakers that it never heard?
program: neurophone
command:
  - ${env}
  - ${program}
  - train
  - wavegan
  - data.validation_speakers=null
  - trainer.max_steps=2000
  - optimizer.decay_steps=2000
  - callbacks.diversity.examples=512
  - callbacks.layers=null
  - callbacks.latency=null
  - callbacks.encoding=null
  - ${args_no_hyphens}
method: bayes
metric: {name: diversity/validation_energy_distance, goal: minimize}
early_terminate: {type: hyperband, min_iter: 1, eta: 2}
run_cap: 24
parameters:
  optimizer.lr: {distribution: log_uniform_values, min: 0.0001, max: 0.004}
  model.latent_size: {distribution: q_log_uniform_values, min: 2, max: 100, q: 1}
  model.penalty_weight: {distribution: log_uniform_values, min: 1, max: 30}
  model.phase_shuffle: {values: [0, 2]}

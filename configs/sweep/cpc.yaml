name: CPC for phone decoding
description: Which rate, horizon and augmentation give a small CPC the best phone code?
program: neurophone
command:
  - ${env}
  - ${program}
  - train
  - cpc
  - trainer.max_steps=2000
  - optimizer.decay_steps=2000
  - callbacks.decoding.every_n_steps=500
  - callbacks.decoding.first_lag_ms=0
  - callbacks.decoding.last_lag_ms=90
  - callbacks.decoding.lag_step_ms=30
  - callbacks.decoding.controls=[logmel]
  - callbacks.generalization=null
  - ${args_no_hyphens}
method: bayes
metric: {name: decoding/peak_accuracy, goal: maximize}  # a loss would favour whatever makes the task easier
early_terminate: {type: hyperband, min_iter: 1, eta: 2}
run_cap: 24
parameters:
  optimizer.lr: {distribution: log_uniform_values, min: 0.0003, max: 0.006}
  model.steps_ahead: {min: 3, max: 16}
  data.speed_range: {min: 0.0, max: 0.3}
  data.group_size: {values: [1, 8]}

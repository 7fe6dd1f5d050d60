name: Listeners that adapt and recover
description: Which rates and decay let the listeners follow an accent both when it comes and when it goes?
program: neurophone
command: ["${env}", "${program}", train, slowfast, model.listeners=50, "${args_no_hyphens}"]
method: bayes
metric: {name: timecourse/weakest_swing, goal: maximize}
run_cap: 30
parameters:
  model.hidden_units: {values: [10, 30, 90]}
  callbacks.timecourse.slow_lr: {distribution: log_uniform_values, min: 0.001, max: 0.05}
  callbacks.timecourse.fast_lr: {distribution: log_uniform_values, min: 0.03, max: 1.5}
  callbacks.timecourse.fast_decay: {distribution: log_uniform_values, min: 0.0001, max: 0.1}

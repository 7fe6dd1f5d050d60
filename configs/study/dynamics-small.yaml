seeds: 2
optimizer: {decay_steps: 1500}
trainer: {max_steps: 1500}
analysis: {lag_step_ms: 20}

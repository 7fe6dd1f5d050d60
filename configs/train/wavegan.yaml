# Beguš, Zhou & Zhao 2023. The network's shape is the schema's default.
optimizer: {lr: 1.0e-4, beta1: 0.5, beta2: 0.9}
data: {validation_speakers: 0, test_speakers: 0}
trainer: {max_steps: 40000}
callbacks:
  layers: {every_n_steps: 5000}
  latency: {every_n_steps: 10000}
  diversity: {every_n_steps: 1000}
  encoding: {}

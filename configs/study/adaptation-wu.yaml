# The settings of Charles Wu's program, on which the poster builds (wuyunan1213/NeuralSpeechAdaptation, commit 945134e):
# neurophone study configs/study/adaptation-wu.yaml
study: adaptation
model: {listeners: 25, architecture: linear, hidden_units: 40, fast_hidden_units: 10, pretrain_fast: true}
data: {batch_size: 8, tokens_per_class: 8000}
optimizer: {lr: 1.0e-3}
trainer: {max_steps: 20000, log_every_n_steps: 500}  # ten passes
exposure:
  tokens_per_class: 40
  optimizer: adam
  restart_optimizer: true
  slow_lr: 0.001
  fast_lr: 0.018  # the poster's ratio of 18; that commit's script is set to 200
  high_stimulus: 1.0
map: {listeners: 25}
hearing: []

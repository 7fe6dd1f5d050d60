# 1,250 steps are two passes through 10,000 tokens a class.
optimizer: {lr: 2.0e-3}
trainer: {max_steps: 1250}
callbacks:
  timecourse: {}

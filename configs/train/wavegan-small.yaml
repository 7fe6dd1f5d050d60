# Outputs of 3,072 samples, 192 ms. So small a generator holds a steady pitch only if its latent is too small to
# move single pulses, and if no phase shuffle hides their timing from the critic.
model: {width: 16, layers: 4, frames: 12, latent_size: 3, phase_shuffle: 0, critic_updates: 2}
optimizer: {lr: 2.0e-3, decay_steps: 4500}
data: {batch_size: 16}
trainer: {max_steps: 4000}
callbacks:
  layers: {every_n_steps: 2000}
  diversity: {every_n_steps: 500}
  latency:
    every_n_steps: 2000
    # Large steps search the whole of so small a latent, and the long window resolves the harmonics.
    recovery: {steps: 1500, lr: 0.3, windows: [256, 1024]}

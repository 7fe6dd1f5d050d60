replications: 4
callbacks:
  layers: {every_n_steps: null}
  latency: {every_n_steps: null}

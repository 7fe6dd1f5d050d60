callbacks: {decoding: null, generalization: null}  # the study measures the finished models itself

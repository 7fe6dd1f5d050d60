parallel: 1  # starting a process takes longer than a run does

game: {name: matrix, args: {size: 5, seed: 1}}
steps: 6
algorithm: mixing
scheme: {kind: naive, workers: 2, exploration: 0.25}
sweep:
  scheme.kind: [naive, dch]

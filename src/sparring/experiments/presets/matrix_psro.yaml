# For comparing PSRO schemes on a random symmetric game, as the Pipeline PSRO paper does. Set scheme.kind.
game: {name: matrix, args: {size: 60, seed: 0}}
steps: 400
scheme: {kind: pipeline, refresh: 1}
algorithm: mixing
mixing: {rate: 0.5}
gate: {kind: plateau, delta: 0.03}

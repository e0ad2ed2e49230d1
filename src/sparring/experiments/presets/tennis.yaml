# Tennis against itself, its ghosts and the random bot. The scripted bot only measures.
game: tennis
steps: 6M
network: {hidden: [128, 128]}
ppo:
  games: 256
  length: 32
  epochs: 2
  minibatch: 1024
  learning_rate: {start: 3e-3, end: 1e-4}
  entropy: {start: 0.002, end: 0}
  discount: 0.98
  gae_lambda: 0.9
matchmaker: {kind: ghost, p: 0.3, k: 5, latest: 0.7}
# Against itself alone, it stays unsure of a player who wanders and mishits. These games are short.
opponents: {fixed: {random: 0.3}, in_memory: 4}
shaping: {start: 1, end: 0, over: 0.8}

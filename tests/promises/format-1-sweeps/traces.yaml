problem: boyan
rule: {kind: td, lambda: 0.6}
alpha: 0.05
steps: 20
sweep:
  rule.kind: [td, htd]

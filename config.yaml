# The paper's study. docs/config.md describes every key.
# To run something else, put only what differs in a file and pass it with --configfile.

seed: 2022
replicates: 30

# Projection sizes m. The aggregation without projection always runs too.
dimensions: [2, 3, 4, 5, 6, 7, 8, 9, 100, 200, 300, 400, 500, 600, 700, 800, 900]

# Each entry becomes results/<name>.csv, .md, .tex, .html and two figures; [] switches one off.
# Only the datasets listed here are computed.
tables:
  table1: [model1, model2, model3, model4, model5]
  table2: [abalone, boston, concrete, la_haute_borne]

datasets:
  model1: {simulate: 1}
  model2: {simulate: 2}
  model3: {simulate: 3}
  model4: {simulate: 4}
  model5: {simulate: 5}
  abalone: {path: data/abalone.csv, target: rings}
  boston: {path: data/boston.csv, target: medv}
  concrete: {path: data/concrete.csv, target: strength}
  la_haute_borne: {path: data/la_haute_borne.csv, target: power}
  # The paper's two private tables get its figures beside yours, under these names:
  # air: {path: data/air.csv, target: power}
  # turbine: {path: data/turbine.csv, target: power}

split: {test: 0.2, machines: 0.5}

# One block per family, 1,000 machines in all; false switches one off.
machines:
  knn: {k: {from: 2, to: 201}}
  elas: {mixes: [0, 0.25, 0.5, 0.75, 1]}  # each with 100 penalties from 0.00005 to 1
  bag: {trees: {from: 18, to: 315, step: 3}}
  rf: {trees: {from: 18, to: 315, step: 3}}
  boost: {trees: {from: 18, to: 315, step: 3}}

aggregation: {kernel: gaussian, cv: 5}

# Each entry is a method in every table. It overrides `aggregation` and `dimensions`, or names an
# estimator; docs/extending.md has examples, and shows how to sweep over n, noise or machines.
methods:
  comb: {}

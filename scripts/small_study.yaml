# A study of a few seconds, on simulated and bundled data, for the checks in this folder.
replicates: 3
dimensions: [2, 5]
tables:
  table1: [model1]
  table2: [boston]
machines:
  knn: {k: [2, 5, 9]}
  elas: {mixes: [0.5], penalties: [0.001, 0.1]}
  bag: {trees: [10, 20]}
  rf: {trees: [10, 20]}
  boost: {trees: [10, 40]}

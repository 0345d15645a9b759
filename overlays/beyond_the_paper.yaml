# Which projection, which kernel, how many rows and machines, and which protocol?
# docs/beyond-the-paper.md has the results.
results: results/beyond_the_paper
replicates: 10
dimensions: []

methods:
  gaussian: {dimensions: [2, 5, 9, 50]}
  sparse: {projection: sparse, dimensions: [2, 5, 9, 50]}
  pca: {projection: pca, dimensions: [2, 5, 9, 50]}

  exponential: {kernel: exponential, alpha: 1}
  cauchy: {kernel: cauchy}
  epanechnikov: {kernel: epanechnikov}
  triweight: {kernel: triweight}
  triangular: {kernel: triangular}
  naive: {kernel: naive}

  crossed: {protocol: cross_fit}
  hybrid: {estimator: kcagg.HybridAggregator}
  crossed_hybrid: {estimator: kcagg.HybridAggregator, protocol: cross_fit}

tables:
  table1: []
  table2: []
  projections:
    datasets: &six [model1, model2, model3, abalone, boston, concrete]
    methods: [gaussian, sparse, pca]
    reference: gaussian_full
  kernels:
    datasets: *six
    methods: [comb, exponential, cauchy, epanechnikov, triweight, triangular, naive]
    reference: comb_full
  # The reference differs from comb in its protocol alone, and from crossed_hybrid in its method.
  protocols:
    datasets: *six
    methods: [comb, crossed, hybrid, crossed_hybrid]
    reference: crossed_full

sweeps:
  rows:
    datasets: [model1, model3]
    methods: [comb, hybrid]
    vary: n
    values: [200, 400, 800, 1600, 3200]
  machines:
    datasets: [model1, model3, concrete]
    methods: [comb]
    vary: machines
    values: [3, 10, 30, 100, 300, 1000]

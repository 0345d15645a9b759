# Does less noise account for the paper's Model 5? Each dataset is set beside its figures.
results: results/model5_noise
dimensions: []
tables: {table1: [noise_1, noise_0.7, noise_0.5, noise_0.25, noise_0], table2: []}
datasets:
  noise_1: {simulate: 5}
  noise_0.7: {simulate: 5, noise: 0.7, paper: model5}
  noise_0.5: {simulate: 5, noise: 0.5, paper: model5}
  noise_0.25: {simulate: 5, noise: 0.25, paper: model5}
  noise_0: {simulate: 5, noise: 0, paper: model5}

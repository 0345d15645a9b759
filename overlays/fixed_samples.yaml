# Is the paper's small spread that of one sample split 30 ways, or of one fixed test set?
# A dataset's name seeds its sample, so a, b and c are three different fixed samples.
results: results/fixed_samples
dimensions: []
tables:
  table1: [model1_data_a, model1_data_b, model1_data_c, model1_test_a, model1_test_b, model1_test_c]
  table2: [model4_data_a, model4_data_b, model4_data_c, model4_test_a, model4_test_b, model4_test_c]
datasets:
  model1_data_a: {simulate: 1, fixed: data}
  model1_data_b: {simulate: 1, fixed: data}
  model1_data_c: {simulate: 1, fixed: data}
  model1_test_a: {simulate: 1, fixed: test}
  model1_test_b: {simulate: 1, fixed: test}
  model1_test_c: {simulate: 1, fixed: test}
  model4_data_a: {simulate: 4, fixed: data}
  model4_data_b: {simulate: 4, fixed: data}
  model4_data_c: {simulate: 4, fixed: data}
  model4_test_a: {simulate: 4, fixed: test}
  model4_test_b: {simulate: 4, fixed: test}
  model4_test_c: {simulate: 4, fixed: test}

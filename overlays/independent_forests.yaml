# Each forest grown by itself, as separate calls to R would, rather than as a prefix of one.
# That is 53 times the trees, so only two small datasets run.
results: results/independent_forests
dimensions: []
tables: {table1: [model1], table2: [boston]}
machines: {bag: {nested: false}, rf: {nested: false}}

# Boosting with one split per tree, the default of R's gbm. The other families are reused.
results: results/boosting_stumps
dimensions: []
machines: {boost: {leaves: 2}}

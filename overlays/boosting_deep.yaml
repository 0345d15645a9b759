# Boosting with 16 leaves per tree in place of 5. The other families are reused.
results: results/boosting_deep
dimensions: []
machines: {boost: {leaves: 16}}

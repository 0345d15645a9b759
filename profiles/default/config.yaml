cores: all
scheduler: greedy
rerun-incomplete: true
# Any list turns the cache on for every fit_ rule. An empty one would not reach a cluster's jobs.
cache: [fit_knn]

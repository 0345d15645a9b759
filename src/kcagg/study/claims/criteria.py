"""The thresholds behind the verdicts, and each claim's rule in words."""

MARGIN = 2.0  # This many per cent more RMSE still count as a match.
SPEEDUP = 3.0  # The paper claims at least this.
RISK = 0.05  # This is the δ of Theorem 1, and the chance that Proposition 1 leaves open.
GAP = 0.1  # This is the ε of Theorem 1, in standard deviations of y.
ERRORS = 3.0  # A cell agrees within this many standard errors.
PAPER_REPLICATES = 30
SMALL, LARGE = 9, 100  # The paper has two groups of m: up to the first, and from the second.
FULL = "comb_full"

# The bounds are measured on the first few replicates. Their sizes are the paper's, whatever the
# config lists, so that adding an m to the tables does not measure all the others again.
BOUND_REPLICATES = 5
BOUND_SIZES = (*range(2, SMALL + 1), *range(LARGE, 1000, 100))

_MATCH = f"Holds if the whole interval is at most {MARGIN:g}%, and fails if it is all above."
_FAST = f"Holds if the whole interval is at least {SPEEDUP:g}, and fails if it is all below."
_ONE = "Holds if the whole interval is at most 1, and fails if it is all above."
_USEFUL = "Vacuous if the whole interval is above M, which stands in the paper's column."

# The claims that the page lists: name -> (title, what is measured and how it is judged).
CLAIMS = {
    "aggregate_vs_oracle": (
        "Aggregation matches the best machine on the test rows",
        "Per cent by which the RMSE of `comb_full` exceeds that of the best family's best machine, "
        f"picked on each test set as in the paper. That choice is an oracle. {_MATCH}",
    ),
    "aggregate_vs_chosen": (
        "Aggregation matches the best machine chosen without the test rows",
        f"The same, against the machine with the least error on the aggregation half. {_MATCH}",
    ),
    "projection_large": (
        f"Projection to m ≥ {LARGE} preserves accuracy",
        f"Per cent by which the RMSE exceeds that of `comb_full`, over these sizes. {_MATCH}",
    ),
    "projection_small": (
        f"Projection to m ≤ {SMALL} preserves accuracy",
        f"The same for the small sizes. The CSV also has each m alone. {_MATCH}",
    ),
    "speedup_large": (
        f"Projection to m ≥ {LARGE} is at least {SPEEDUP:g} times faster",
        f"CPU time of `comb_full` over that of projecting, tuning and predicting. {_FAST}",
    ),
    "speedup_small": (
        f"Projection to m ≤ {SMALL} is at least {SPEEDUP:g} times faster",
        f"The same for the small sizes. {_FAST}",
    ),
    "proposition1": (
        "Proposition 1 bounds the distortion of distances",
        "Per cent of queries with a squared distance distorted by more than the δ that is promised "
        f"with probability {1 - RISK:.0%}, over the sizes that have such a δ below 1. Holds if the "
        f"whole interval is at most {RISK:.0%}; vacuous if no size has one.",
    ),
    "theorem1_gap": (
        "Theorem 1 bounds the gap between full and projected predictions",
        f"The gap's {1 - RISK:.0%} quantile over the ε that the theorem promises, at the m where "
        f"that is largest. Both averages use the full Gaussian average's bandwidth. {_ONE}",
    ),
    "theorem1_dimension": (
        "Theorem 1 allows an m below M",
        f"The m that it demands at the tuned bandwidth for ε = {GAP:g} sd(y) and δ = {RISK:g}, "
        f"with R₀ half the range of the predictions and responses. {_USEFUL}",
    ),
    "theorem1_constant": (
        "Theorem 1's constant is about 12 without rescaling",
        "C₁ = 12 (2R₀)⁶ for the Gaussian kernel, in the data's units. Holds if the whole interval "
        "is at most 12. Rescaling y so that 2R₀ = 1 shrinks h and ε too, and leaves m as it was.",
    ),
    "theorem1_diameter": (
        "Vectors of predictions lie within 2R₀ of each other, as the proof assumes",
        f"The greatest distance, over 2R₀. M coordinates allow up to √M. {_ONE}",
    ),
    "theorem1_corrected": (
        "Theorem 1 allows an m below M once that step is mended",
        f"The m demanded with 2R₀√M in place of 2R₀ for distances. {_USEFUL}",
    ),
    "spread_comb_full": (
        "The aggregate's RMSE varies over replicates as in the paper",
        "Standard deviation of the RMSE of `comb_full`. Agrees if the paper's is inside the "
        "bootstrap interval.",
    ),
    "median_comb_full": (
        "The aggregate's median RMSE is the paper's mean",
        "Agrees if the paper's mean is inside the median's bootstrap interval.",
    ),
}
CELLS = (
    f"A cell agrees if the two means are within {ERRORS:g} standard errors of their difference, "
    f"reading the paper's brackets as standard deviations over {PAPER_REPLICATES} runs."
)

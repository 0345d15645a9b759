$schema: https://json-schema.org/draft/2020-12/schema
# docs/config.md is written from the descriptions: python docs/write_config.py > docs/config.md
type: object
additionalProperties: false
required: [tables, datasets]
properties:
  seed:
    description: Every random stream derives from this, the dataset's name, the replicate, the stage and m.
    type: integer
    default: 2022
  replicates:
    description: Independent runs of each dataset.
    type: integer
    minimum: 1
    maximum: 10000
    default: 30
  dimensions:
    description: Projection sizes m, each below the number of machines. The aggregation without projection always runs too.
    type: array
    uniqueItems: true
    items: {type: integer, minimum: 1}
    default: [2, 3, 4, 5, 6, 7, 8, 9, 100, 200, 300, 400, 500, 600, 700, 800, 900]
  scale_inputs:
    description: Scale each input by `minmax` or `standard`, as measured on the machines' rows. The paper does not.
    enum: [null, minmax, standard]
    default: null
  block_size:
    description: Replicates per job. `auto` gives a job up to 30, and fewer on a large dataset. No result depends on it.
    type: [integer, string]
    minimum: 1
    pattern: ^auto$
    default: auto
  results:
    description: Folder of the tables, figures, intermediate files and logs.
    type: string
    pattern: ^[^{}<>]+$
    default: results
  cache:
    description: Folder of the machines' predictions. Configs with different `results` share it, and `snakemake free_cache` empties it.
    type: string
    pattern: ^[^{}<>]+$
    default: results/cache
  reference:
    description: The row, such as `comb5` or `rf`, that paired differences are taken from. By default, a table's first method without projection.
    type: [string, "null"]
    default: null

  tables:
    description: >-
      Each entry is a list of datasets, or a mapping with the keys below. It becomes
      `results/<name>.csv`, `.md`, `.tex` and `.html`, with `<name>_paired.csv` and the figures `<name>_rmse` and `<name>_time` (`figure1` to `figure4` for `table1` and `table2`).
      Only the datasets listed here are computed. `[]` or `false` switches a table off.
    type: object
    additionalProperties:
      type: [array, object, "null", boolean]
      not: {const: true}
      uniqueItems: true
      items: {type: [string, integer]}
      additionalProperties: false
      required: [datasets]
      properties:
        datasets:
          description: The datasets, in order.
          type: array
          uniqueItems: true
          items: {type: [string, integer]}
        methods:
          description: The entries of `methods` to show. By default, all of them.
          type: array
          uniqueItems: true
          items: {type: string}
        reference:
          description: The reference for this table, in place of the study's. Where one is chosen, `<name>_paired.png` is drawn too.
          type: string
        caption:
          description: The caption, as plain text, in place of the one that explains the layout.
          type: string

  datasets:
    description: >-
      Each entry is a simulated model (`simulate`) or a file (`path` and `target`). In an overlay,
      `null` removes a key. Rows that are exact copies stay on one side of every split.
    type: object
    additionalProperties:
      type: object
      additionalProperties: false
      if: {required: [simulate]}
      then:
        not: {required: [path]}
        errors: {not: "give either simulate or path, not both."}
      else:
        required: [path]
        errors: {required: "give either simulate, or path and target."}
      allOf:
        - if: {required: [simulate], properties: {simulate: {type: string}}}
          then:
            required: [n]
            errors: {required: "a simulation of your own needs n, its number of rows."}
      dependentRequired:
        path: [target]
        target: [path]
        drop: [path]
        missing: [path]
        sheet: [path]
        group: [path]
        time: [path]
        categorical: [path]
        decimal: [path]
        date_order: [path]
        predictions: [path]
        encoding: [path]
        params: [simulate]
        n: [simulate]
        noise: [simulate]
      properties:
        simulate:
          description: >-
            The number of one of the paper's models, 1 to 5, or `module.function`. That is called as
            `function(n, random_state=seed, **params)`, and returns `X, y`.
          type: [integer, string]
          minimum: 1
          maximum: 5
          pattern: ^\w+(\.\w+)+$
          errors: {pattern: "give a number from 1 to 5, or module.function."}
        params:
          description: More keywords for your own function.
          type: object
        n:
          description: Rows to simulate. The paper's models have 600 or 800 by default.
          type: integer
          minimum: 20
        noise:
          description: Standard deviation of the simulated noise. By default, the paper's 1. Your own function gets it as the keyword `noise`.
          type: number
          minimum: 0
        fixed:
          description: >-
            What all replicates share: `none` (the default); `data`, one simulated sample with new splits; or
            `test`, the same test rows too.
          enum: [none, data, test]
        path:
          description: A table's file, relative to the working directory or else to the Snakefile.
          type: string
        target:
          description: The column to predict, by name or by position from 1.
          type: [string, integer]
        drop:
          description: Columns to leave out.
          type: array
          items: {type: [string, integer]}
        missing:
          description: More markers of a missing value, such as `-999`.
          type: array
          items: {type: [string, number]}
        sheet:
          description: The sheet of a workbook.
          type: string
        categorical:
          description: Columns to read as categories, whatever they look like.
          type: array
          items: {type: [string, integer]}
        decimal:
          description: The decimal mark, `.` or `,`, where the file leaves it open.
          enum: [".", ","]
        date_order:
          description: "`dmy` or `mdy`, where the file leaves it open."
          enum: [dmy, mdy]
        encoding:
          description: The text file's encoding, such as `cp1251`, where the one detected is wrong.
          type: string
        group:
          description: A column whose groups stay together, in both splits and in the folds.
          type: [string, integer]
        time:
          description: >-
            A column that orders the rows. The machines get the earliest, the test the latest, and each fold
            is validated on its past. Replicates then differ only in the machines' and projections' seeds.
          type: [string, integer]
        predictions:
          description: >-
            `true` if the other columns are predictions already. They form the family `given`, no machine
            is fitted, and all training rows go to the aggregation.
          type: boolean
        dimensions:
          description: Projection sizes for this dataset, in place of the study's.
          $ref: "#/properties/dimensions"
        scale_inputs:
          description: Scaling for this dataset, in place of the study's.
          $ref: "#/properties/scale_inputs"
        paper:
          description: >-
            Which of the paper's datasets to show beside this one, or `false`. By default, a model with the
            paper's `n` and `noise`, the bundled `abalone` and `boston`, and files named `air` and `turbine`
            in the config get the paper's figures.
          enum: [false, model1, model2, model3, model4, model5, abalone, boston, air, turbine]

  split:
    description: How each replicate's rows are divided.
    type: object
    additionalProperties: false
    default: {}
    properties:
      test:
        description: Share of all rows that is kept for the test.
        type: number
        exclusiveMinimum: 0
        exclusiveMaximum: 1
        default: 0.2
      machines:
        description: Share of the training rows that fits the machines, rounded up. The rest tune the aggregation.
        type: number
        exclusiveMinimum: 0
        exclusiveMaximum: 1
        default: 0.5
      folds:
        description: Folds of the training rows, for the methods whose `protocol` is `cross_fit`.
        type: integer
        minimum: 2
        maximum: 100
        default: 5

  machines:
    description: >-
      One block per family; `{}` takes its defaults and `false` switches it off. A vector of settings
      is a list, or a range such as `{from: 18, to: 315, step: 3}`. A block under any other name is a
      regressor of your own: `{estimator: sklearn.svm.SVR, params: {epsilon: 0.2}, grid: {C: [1, 10]}}`
      gives one machine for each point of the grid. Its module may lie in the working directory.
    type: object
    additionalProperties: {type: [object, "null", boolean]}
    default: {}

  aggregation:
    description: The kernel average. The keys are `KernelAggregator`'s parameters, with its defaults.
    type: object
    additionalProperties: false
    default: {}
    properties: &aggregation
      projection:
        description: >-
          `gaussian` (the paper's), `sparse`, `pca`, or `module.Class`: a transformer, which is given m as
          `n_components`. None of them applies at m = full.
        type: string
      projection_params:
        description: More keywords for that transformer.
        type: ["null", object]
      kernel:
        description: >-
          `gaussian`, `exponential` (the paper's), `compact_exponential`, `epanechnikov`, `biweight`,
          `triweight`, `triangular`, `naive`, `cobra`, `cauchy`, `reverse_cosh`, or `module.function`.
        type: string
      alpha:
        description: Exponent of the exponential kernels.
        type: number
      sigma:
        description: Divisor in the `exponential` kernel.
        type: number
      support:
        description: Where `compact_exponential` is cut, in bandwidths.
        type: number
      quorum:
        description: Share of the machines that must agree, for `cobra`.
        type: number
      bandwidth:
        description: "`null` tunes it, a number fixes it, and a list is searched."
        type: ["null", number, array]
      cv:
        description: A number of folds, or `loo`.
        type: [integer, string]
        default: 5
      optimizer:
        description: "`auto`, `gradient` or `grid`."
        type: string
      optimizer_params:
        description: >-
          For `gradient`: `start`, `n_tries`, `low`, `high`, `rate`, `schedule`, `degree`, `base`, `max_iter`,
          `tol`. For `grid`: `low`, `high`, `n_values`.
        type: ["null", object]
      loss:
        description: What tuning minimises, `mse`, `mae`, `huber`, `quantile` or `module.function`. It only picks the bandwidth; the prediction stays a mean, and scores are always RMSE.
        type: string
      delta:
        description: Threshold of the `huber` loss.
        type: ["null", number]
      quantile:
        description: Level of the `quantile` loss.
        type: number
      scale:
        description: Scale each machine's predictions by `minmax` or `standard`.
        type: ["null", string]
      on_empty:
        description: The prediction where no row has any weight, `nearest` or the paper's `zero`.
        type: string
      input_weight:
        description: The inputs' share of the distance (MixCOBRA), from 0 up to 1, or `auto`.
        type: [number, string]
      validation_rows:
        description: The most rows that tuning validates on; `null` for all.
        type: ["null", integer]
      n_jobs:
        description: Threads of each aggregation job. Jobs run side by side, so one is usually best.
        type: integer
        default: 1
        minimum: 1

  methods:
    description: >-
      The methods that the tables compare, on the same splits, machines and folds. An entry holds any
      keys of `aggregation`, which it overrides, and those below. Its rows are `<name><m>` and
      `<name>_full`. `comb: {}` is there by default, and `false` switches an entry off.
    type: object
    default: {comb: {}}
    additionalProperties: &method
      type: [object, "null", boolean]
      additionalProperties: false
      properties:
        <<: *aggregation
        dimensions:
          description: Projection sizes for this method, in place of the dataset's or the study's.
          $ref: "#/properties/dimensions"
        protocol:
          description: >-
            `split` (the default) is the paper's: one half of the training rows fits the machines, and the
            other the aggregation. With `cross_fit` each fold is predicted by machines fitted on the
            others, so all the training rows serve both.
          enum: [split, cross_fit]
        estimator:
          description: >-
            `module.Class`, a scikit-learn regressor that is fitted on the projected predictions in place of
            the kernel average. kcagg has `kcagg.HybridAggregator` and, in `kcagg.study`, `RidgeStack`,
            `GreedySelection`, `BestMachine` and `PlainMean`.
          type: string
          pattern: ^\w+(\.\w+)+$
          errors: {pattern: "write it as module.Class."}
        params:
          description: The estimator's parameters. A `random_state` that is left out comes from the study's seed.
          type: object
        inputs:
          description: "`true` passes the encoded features as `inputs=` to the estimator's `fit` and `predict`."
          type: boolean

  sweeps:
    description: >-
      Each entry runs the methods at several values of one setting, and becomes `results/<name>.csv`,
      `.png` and `.pdf`. `false` switches one off.
    type: object
    default: {}
    additionalProperties:
      type: [object, "null", boolean]
      not: {const: true}
      additionalProperties: false
      required: [datasets, vary, values]
      properties:
        datasets:
          description: The datasets, one panel each.
          $ref: "#/properties/tables/additionalProperties/properties/datasets"
        vary:
          description: >-
            `n`, the rows that are simulated or drawn from a file; `noise`; or `machines`, the size of a
            random subset of the fitted machines, which is run at each m below it.
          enum: [n, noise, machines]
        values:
          description: The values.
          type: array
          minItems: 1
          uniqueItems: true
          items: {type: number}
        methods:
          description: The entries of `methods` to run. By default, all of them.
          $ref: "#/properties/tables/additionalProperties/properties/methods"

  comparison:
    description: >-
      `snakemake results/comparison.csv` runs these methods without projection, under both protocols, on the
      tables' datasets.
    type: object
    additionalProperties: false
    default: {}
    properties:
      replicates:
        description: Runs of each dataset.
        type: integer
        minimum: 1
        default: 5
      reference:
        description: The method that the others are compared with.
        type: string
        default: hybrid
      methods:
        description: Entries like those of `methods`.
        type: object
        additionalProperties: *method
        default:
          hybrid: {estimator: kcagg.HybridAggregator}
          hybrid_inputs: {estimator: kcagg.HybridAggregator, inputs: true}
          ridge_stack: {estimator: kcagg.study.RidgeStack}
          greedy_selection: {estimator: kcagg.study.GreedySelection}
          best_machine: {estimator: kcagg.study.BestMachine}
          comb: {}
          plain_mean: {estimator: kcagg.study.PlainMean}

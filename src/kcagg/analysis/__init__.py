"""What the command line does with a user's files: fit, predict, evaluate and report.

`request` describes and checks what was asked, and `commands` carries it out. It draws on `fitting`
and `predicting`, which run the model, on `evaluation` and `importance`, which measure it, and on
`report`, which shows the measurements.
"""

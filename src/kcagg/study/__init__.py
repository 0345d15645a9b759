"""The paper's study: what each job of the workflow does, and the plan that names the jobs."""

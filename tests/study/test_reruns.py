"""What the real workflow computes again after a change, and what it does not."""

import shutil

import pandas as pd

DOWNSTREAM = {"aggregate_predictions": 2, "score_dataset": 2, "write_tiny": 1}


def test_a_second_run_does_nothing_even_without_snakemakes_records(finished):
    assert not finished.run()
    shutil.rmtree(finished.folder / ".snakemake")
    (finished.folder / "own.csv").touch()
    assert not finished.run(aggregation={"loss": "mse"}, block_size=1)


def test_additions_compute_only_themselves_and_equal_a_fresh_run(finished, empty):
    before, overlay = finished.cached(), {"dimensions": [2, 3]}
    finished.run(**overlay)
    assert finished.written_since(before) == {"sim/aggregation/0-1_3", "own/aggregation/0-1_3"}

    before = finished.cached()
    overlay |= {"replicates": 3, "tables": {"tiny": ["sim"]}}
    finished.run(**overlay)
    stages = ["splits/2-2", "fit_knn/2-2", "fit_rf/2-2", "aggregation/2-2_2-3-full"]
    assert finished.written_since(before) == {f"sim/{stage}" for stage in stages}

    before = finished.cached()
    overlay |= {"tables": {"tiny": ["sim", "new"]}, "datasets": {"new": {"simulate": 2, "n": 60}}}
    finished.run(**overlay)
    assert {name.split("/")[0] for name in finished.written_since(before)} == {"new"}

    empty.run("results/tiny.csv", "--cores", "24", block_size=2, **overlay)
    for suffix in ("csv", "md", "tex"):
        fresh, grown = (project.results / f"tiny.{suffix}" for project in (empty, finished))
        assert fresh.read_bytes() == grown.read_bytes()


def test_tables_are_identical_whatever_the_cores_and_the_block_size(original, empty):
    jobs = empty.run("results/tiny.csv", "--cores", "4", block_size=1)
    assert jobs["fit_rf"] == 4
    assert empty.table() == original.table()


def test_a_new_kernel_refits_nothing_and_no_stale_table_survives(finished):
    gaussian = finished.table()
    shutil.rmtree(finished.folder / ".snakemake")
    assert finished.run(aggregation={"kernel": "exponential", "alpha": 1}) == DOWNSTREAM
    assert finished.table() != gaussian
    assert not (finished.results / "scores.csv").exists()  # stale, and not asked for

    shutil.rmtree(finished.folder / ".snakemake")
    assert finished.run() == {"write_tiny": 1}
    assert finished.table() == gaussian


def test_a_changed_family_is_refitted_alone_and_going_back_reuses_the_old_one(finished):
    first = finished.table()
    assert finished.run(machines={"knn": {"k": [2, 4]}}) == DOWNSTREAM | {"fit_knn": 2}
    assert finished.table() != first
    assert finished.run() == {"write_tiny": 1}
    assert finished.table() == first


def test_fewer_replicates_compute_nothing(finished):
    assert finished.run(replicates=1) == {"score_dataset": 2, "write_tiny": 1}
    table, scores = (pd.read_csv(finished.results / "tiny.csv"), finished.results / "scores.csv")
    assert set(table["replicates"]) == {1}
    assert not scores.exists()


def test_an_edited_data_file_reruns_that_dataset_only(finished):
    before, path = finished.cached(), finished.folder / "own.csv"
    path.write_text(path.read_text() + "0.5,0.5,1.0\n")
    finished.run()
    stages = ["splits/0-1", "fit_knn/0-1", "fit_rf/0-1", "aggregation/0-1_2-full"]
    assert finished.written_since(before) == {f"own/{stage}" for stage in stages}


def test_edited_library_code_reruns_what_depends_on_it(finished):
    library = finished.copy_library()
    shutil.rmtree(finished.folder / ".snakemake")

    def edit(module):
        with (library / module).open("a") as file:
            file.write("EDITED = True\n")

    edit("estimators/kernel.py")
    assert not finished.planned()
    edit("study/layout.py")
    assert finished.planned() == {"write_tiny": 1}
    edit("core/kernels.py")
    assert finished.planned() == DOWNSTREAM
    edit("machines/neighbors.py")
    assert finished.planned() == DOWNSTREAM | {"fit_knn": 2}


def test_an_edited_rule_reruns_what_depends_on_it(finished):
    rules = finished.copy_workflow()
    assert not finished.planned()
    for name, jobs in [
        ("reports.smk", {"write_tiny": 1}),
        ("machines.smk", DOWNSTREAM | {"fit_knn": 2, "fit_rf": 2}),
        ("common.smk", DOWNSTREAM | {"fit_knn": 2, "fit_rf": 2, "split_dataset": 2}),
    ]:
        with (rules / name).open("a") as file:
            file.write("EDITED = True\n")
        assert finished.planned() == jobs


def test_another_results_folder_shares_the_cache(finished):
    assert finished.run("elsewhere/tiny.csv", results="elsewhere") == {"write_tiny": 1}
    assert (finished.folder / "elsewhere/tiny.csv").read_bytes() == finished.table()

# conda env create -f environment.yml && conda activate kcagg && snakemake
name: kcagg
channels: [conda-forge]
dependencies:
  - python=3.11
  - pip
  - pip:
      - --requirement requirements.txt
      - --editable .

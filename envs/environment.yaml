# conda env create --file envs/environment.yaml, and then: pip install --no-deps .
name: kernsift
channels:
  - conda-forge
dependencies:
  - python=3.12
  - pip
  - pip:
      - --requirement requirements.txt

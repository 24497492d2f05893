# conda env create -f environment.yml, in the checkout.
# The packages come from pip: Snakemake is not on conda-forge, and conda's solver picks a CPU-only torch.
name: vos-ablations
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.15
  - c-compiler  # Snakemake needs `immutables`, which has no wheel for this Python
  - pip
  - pip:
      - .

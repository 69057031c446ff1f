# conda-forge, because its PyTorch comes without gigabytes of CUDA.
channels: [conda-forge]
dependencies:
  - python=3.12
  - diffusers=0.35
  - mypy
  - pillow
  - pysoundfile
  - pytest
  - pytorch-cpu=2
  - ruff
  - transformers=5
  - pip
  - pip: [openai==3.*]

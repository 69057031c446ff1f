# conda-forge, because its PyTorch comes without gigabytes of CUDA.
channels: [conda-forge]
dependencies:
  - python=3.12
  - diffusers=0.35
  - mypy
  - openai=2
  - pillow
  - pysoundfile
  - pytest
  - pytorch-cpu=2
  - ruff
  - transformers=5

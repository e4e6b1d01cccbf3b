# `scripts/test docs` builds the manual into build/site, and fails on a broken link.
site_name: ndpool
site_dir: build/site
use_directory_urls: false
theme: {name: readthedocs, navigation_depth: 3}
hooks: [scripts/site_hooks.py]
markdown_extensions: [tables, fenced_code]
validation: {omitted_files: warn, absolute_links: warn, unrecognized_links: warn, anchors: warn}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            # The classes' docstrings are in the compiled module, so the package is imported.
            force_inspection: true
            docstring_style: null
            extensions: [scripts/site_docstrings.py]
            filters: ["!^_", "!^(PerAxis|Sizes)$"]
            show_root_heading: true
            show_source: false
            show_bases: false

nav:
  - index.md
  - install.md
  - Arrays in Python:
      - arrays/numpy.md
      - arrays/xarray.md
      - arrays/scipy.md
      - arrays/dask.md
      - arrays/streams.md
      - arrays/segments-and-boxes.md
      - arrays/pyramids.md
  - Neural networks:
      - networks/pytorch.md
      - networks/jax.md
      - networks/onnx.md
      - networks/porting.md
      - networks/cuda.md
  - Files:
      - files/command-line.md
      - files/examples.md
      - files/formats.md
      - files/large-files.md
  - Embedding:
      - embedding/building.md
      - embedding/cpp.md
      - embedding/c.md
      - embedding/burn-tract-tensorrt.md
  - Reference:
      - reference/semantics.md
      - reference/python.md
      - reference/dialects.md
      - reference/speed.md
      - reference/limits.md
      - reference/platforms.md
      - reference/compatibility.md
      - CHANGELOG.md
  - Development:
      - development/architecture.md
      - development/testing.md
      - development/benchmarks.md

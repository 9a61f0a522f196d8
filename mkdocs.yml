# scripts/site.sh builds this. See docs/contribute/site.md.
site_name: stepgemm
site_description: FP8 matrix multiplication for NVIDIA Hopper, step by step
site_dir: build-site
strict: true

# The hook adds index.md from README.md, and fills the section of steps.
nav:
  - Start:
      - Overview: index.md
      - learn/setup.md
      - learn/laptops.md
  - Primers:
      - learn/hopper.md
      - learn/fp8.md
      - learn/cuda-to-sass.md
  - Steps: steps/
  - Explore:
      - explore/tiles.md
      - explore/banks.md
      - explore/descriptors.md
      - explore/ring.md
  - Exercises:
      - learn/exercises.md
      - learn/answers.md
  - Teaching:
      - teach/instructor.md
      - Slides: teach/slides.md
  - Results:
      - measure/results.md
      - measure/reproduce.md
      - measure/timing.md
  - Your own kernels:
      - own-kernels/emulate.md
      - own-kernels/emulate-python.md
      - own-kernels/export.md
      - own-kernels/names.md
  - Library:
      - use/install.md
      - use/python.md
      - use/deep-gemm.md
      - use/library.md
      - use/cache.md
  - Reference:
      - learn/glossary.md
      - Tools:
          - reference/command-line.md
          - reference/emulator.md
          - reference/checking.md
          - reference/tracing.md
          - reference/sass.md
      - Layouts and files:
          - reference/layout-rules.md
          - reference/groups.md
          - reference/tensor-files.md
          - reference/quantize.md
          - reference/file-formats.md
          - reference/result-files.md
          - reference/exercise-formats.md
  - Contributing:
      - contribute/adding-a-step.md
      - contribute/report.md
      - contribute/site.md
      - credits.md

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

hooks:
  - website/hooks/hooks.py

plugins:
  - offline
  - search

theme:
  name: material
  custom_dir: website/theme
  font: false
  favicon: assets/logo.svg
  logo: assets/logo.svg
  features:
    - content.code.copy
    - navigation.footer
    - navigation.sections
    - navigation.tabs
    - navigation.tabs.sticky
    - search.highlight
    - toc.follow
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      primary: custom
      accent: custom
      toggle: {icon: material/weather-night, name: Switch to the dark theme}
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      primary: custom
      accent: custom
      toggle: {icon: material/weather-sunny, name: Switch to the light theme}

extra:
  generator: false
  homepage: index.html
  # The offline plugin fetches a script from a CDN unless one here has `iframe-worker` in its name.
  polyfills:
    - assets/no-iframe-worker.js

extra_css:
  - assets/site.css
  - assets/explore.css

# These make Python-Markdown read a page as GitHub does.
markdown_extensions:
  - attr_list
  - md_in_html
  - mdx_truly_sane_lists
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}

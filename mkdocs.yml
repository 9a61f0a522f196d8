# scripts/site.sh builds this. See docs/site.md.
site_name: stepgemm
site_description: FP8 matrix multiplication for NVIDIA Hopper, step by step
site_dir: build-site
strict: true

# The hook adds index.md from README.md, and fills the section of steps.
nav:
  - Start:
      - Overview: index.md
      - setup.md
      - laptops.md
  - Primers:
      - hopper.md
      - fp8.md
      - cuda-to-sass.md
  - Steps: steps/
  - Explore:
      - explore/tiles.md
      - explore/banks.md
      - explore/descriptors.md
      - explore/ring.md
  - Exercises:
      - exercises.md
      - answers.md
  - Teaching:
      - instructor.md
      - Slides: slides.md
  - Results:
      - results.md
      - reproduce.md
      - timing.md
  - Your own kernels:
      - emulate.md
      - emulate-python.md
      - export.md
      - names.md
  - Library:
      - install.md
      - python.md
      - deep-gemm.md
      - library.md
      - cache.md
  - Reference:
      - glossary.md
      - Tools:
          - command-line.md
          - emulator.md
          - checking.md
          - tracing.md
          - sass.md
      - Layouts and files:
          - layout-rules.md
          - groups.md
          - tensor-files.md
          - quantize.md
          - file-formats.md
          - result-files.md
          - exercise-formats.md
      - Contributing:
          - adding-a-step.md
          - report.md
          - site.md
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

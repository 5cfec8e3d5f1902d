site_name: spacy-attn-deps
site_dir: build/site
nav:
  - index.md
  - Guides:
      - guides/exploring.md
      - guides/own-model.md
      - guides/large-models.md
      - guides/ensembles.md
      - Probes and cut arcs: guides/probes-and-arcs.md
      - guides/comparing.md
      - guides/use-and-learning.md
      - guides/treebank.md
      - Parsing a corpus: guides/corpora.md
      - guides/sweeps.md
  - Reference:
      - glossary.md
      - python.md
      - reference.md
      - commands.md
      - component.md
      - parser.md
      - The parser's languages: languages.md
      - method.md
      - statistics.md
      - data.md
      - outputs.md
      - formats.md
  - Results:
      - models.md
      - paper.md
      - parser-studies.md
      - performance.md
  - development.md
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            extensions: [unpack_typeddict]
            heading_level: 3
            docstring_options: { warn_unknown_params: true, warn_missing_types: false }

title: "Syntax in transformer attention"
description: >-
  Scores every attention head against Universal Dependencies trees, as in Htut et al. (2019).
  Change a variable with, for example,
  `spacy project run evaluate . --vars.model FacebookAI/roberta-base`.

vars:
  # Empty is BERT-base for English, and XLM-R base for any other language.
  model: ""
  # `default` is en_pud, or the bundled sample where that cannot be fetched.
  treebank: "default"
  output: "runs/evaluate"
  runs: "runs"
  gpu_id: -1
  # For visualize. The shell would eat double quotes, so put text that has them in a file.
  text: "The keys to the old cabinet are lying on the table."
  file: ""
  method: "mst"
  # For serve. With a parser's folder and no model, it shows the heads of that parser's model.
  pipeline: ""
  port: 8765
  # For paper. Lists are separated by spaces; the first model also gives the random baseline.
  paper_models: "google-bert/bert-large-uncased google-bert/bert-large-cased"
  cola_base: "google-bert/bert-large-uncased"
  # GLUE's folder, to tune that model on MNLI too. Without it, a published MNLI model stands in:
  # RoBERTa-large's, or mnli_model beside the mnli_base that it was tuned from.
  mnli: ""
  mnli_base: ""
  mnli_model: ""
  paper_treebank: "en_pud"
  cola_train: "cola_train"
  cola_dev: "cola_dev"
  multilingual_models: "google-bert/bert-base-multilingual-cased FacebookAI/xlm-roberta-base"
  multilingual_treebanks: "ar_pud de_pud en_pud fi_pud fr_pud tr_pud zh_pud"
  language_model: "google-bert/bert-base-multilingual-cased"
  transfer_treebanks: "ar_pud de_pud fi_pud fr_pud tr_pud zh_pud"
  parser_treebanks: >-
    af_afribooms_train be_hse_dev cs_cac_dev da_ddt_dev de_gsd_dev el_gud_train es_gsd_dev
    fa_seraji_dev fi_tdt_dev fr_gsd_dev ga_idt_dev gd_arcosg_dev he_iahltwiki_dev hr_set_dev
    hy_armtdp_dev id_gsd_dev is_modern_dev it_markit_train ja_gsd_dev ka_glc_dev ko_kaist_dev
    lt_alksnis_dev lv_lvtb_dev mr_ufal_train nl_alpino_dev no_bokmaal_dev pt_bosque_dev ro_rrt_dev
    ru_gsd_dev sd_isra_train sk_snk_dev sl_ssj_dev sr_set_dev sv_talbanken_dev th_tud_train
    tr_boun_dev ug_udt_train uk_parlamint_dev vi_vtb_train zh_gsd_dev zh_gsdsimp_dev en_ewt_train
  ensemble_sentences: 200
  causal_model: "openai-community/gpt2"
  relations: "nsubj"
  pairs_limit: 8
  trace_sentences: 300
  tested_models: >-
    google-bert/bert-base-uncased google-bert/bert-base-cased
    google-bert/bert-base-multilingual-cased google-bert/bert-large-uncased
    google-bert/bert-large-cased distilbert/distilbert-base-uncased FacebookAI/roberta-base
    FacebookAI/roberta-large FacebookAI/xlm-roberta-base google-t5/t5-small facebook/bart-base
    answerdotai/ModernBERT-base openai-community/gpt2 HuggingFaceTB/SmolLM2-135M EleutherAI/pythia-70m

directories: ["assets"]

assets:
  - dest: "assets/en_pud-ud-test.conllu"
    url: "https://raw.githubusercontent.com/UniversalDependencies/UD_English-PUD/r2.16/en_pud-ud-test.conllu"
    checksum: "a4e14115a0692e099a3ad8c207e3016e"
    description: "English PUD 2.16, by the Universal Dependencies contributors (CC BY-SA 3.0)"

workflows:
  all: ["evaluate", "visualize"]

# spaCy would skip a command whose code, model or data had changed, so none is skipped here.
# paper, multilingual and models keep their own finished work.
# On Windows spaCy passes the quotes on, and the quoted verb tells the command to remove them.
commands:
  - name: "evaluate"
    help: "Score every head of a model on English PUD"
    script:
      - 'python -m spacy_attn_deps "evaluate" "${vars.treebank}" --model "${vars.model}" --output "${vars.output}" --gpu-id=${vars.gpu_id}'
    deps: ["project.yml"]
    outputs: ["${vars.output}/metrics.json"]
    no_skip: true

  - name: "visualize"
    help: "Draw trees for vars.text, or for vars.file"
    script:
      - 'python -m spacy_attn_deps "visualize" --file "${vars.file}" --model "${vars.model}" --method ${vars.method} --output "${vars.runs}/trees.html" -- "${vars.text}"'
    deps: ["project.yml"]
    outputs: ["${vars.runs}/trees.html"]
    no_skip: true

  - name: "serve"
    help: "Explore every head's tree for your own sentences, in a browser"
    script:
      - 'python -m spacy_attn_deps "serve" --model "${vars.model}" --pipeline "${vars.pipeline}" --port ${vars.port} --gpu-id=${vars.gpu_id}'
    no_skip: true

  - name: "paper"
    help: "Run the paper's whole comparison, and judge its claims"
    script:
      - 'python -m spacy_attn_deps "paper" --model ${vars.paper_models} --cola-base "${vars.cola_base}" --mnli "${vars.mnli}" --mnli-base "${vars.mnli_base}" --mnli-model "${vars.mnli_model}" --treebank "${vars.paper_treebank}" --cola-train "${vars.cola_train}" --cola-dev "${vars.cola_dev}" --output "${vars.runs}/paper" --gpu-id=${vars.gpu_id}'
    deps: ["project.yml"]
    outputs: ["${vars.runs}/paper/report.html"]
    no_skip: true

  - name: "multilingual"
    help: "Score multilingual BERT and XLM-R on the PUD treebanks"
    script:
      - 'python -m spacy_attn_deps "sweep" --model ${vars.multilingual_models} --treebank ${vars.multilingual_treebanks} --no-random --output "${vars.runs}/multilingual" --gpu-id=${vars.gpu_id}'
    deps: ["project.yml"]
    outputs: ["${vars.runs}/multilingual/report.html"]
    no_skip: true

  - name: "models"
    help: "Score each tested model on English PUD"
    script:
      - 'python -m spacy_attn_deps "sweep" --model ${vars.tested_models} --treebank en_pud --no-random --output "${vars.runs}/models" --gpu-id=${vars.gpu_id}'
    deps: ["project.yml"]
    outputs: ["${vars.runs}/models/report.html"]
    no_skip: true

  - name: "ensembles"
    help: "Score each tested model's single head, its ensemble and its controls"
    script:
      - 'python -m spacy_attn_deps "sweep" --model ${vars.tested_models} --treebank en_pud --limit ${vars.ensemble_sentences} --ensemble 16 --output "${vars.runs}/ensembles/models" --gpu-id=${vars.gpu_id}'
      - 'python -m spacy_attn_deps "evaluate" en_pud --limit ${vars.ensemble_sentences} --ensemble 16 --leftward --output "${vars.runs}/ensembles/leftward" --gpu-id=${vars.gpu_id}'
      - 'python -m spacy_attn_deps "report" "${vars.runs}/ensembles/models" "${vars.runs}/ensembles/leftward" --output "${vars.runs}/ensembles/report.html" --export "${vars.runs}/ensembles"'
    deps: ["project.yml"]
    outputs: ["${vars.runs}/ensembles/tables/summary.csv"]
    no_skip: true

  - name: "probes"
    help: "Compare vars.model's attention with its hidden states, and cut its attention along arcs"
    script:
      - 'python -m spacy_attn_deps "evaluate" en_pud --dev en_ewt_train --ensemble 16 --probe --model "${vars.model}" --output "${vars.runs}/probe" --gpu-id=${vars.gpu_id}'
      - 'python -m spacy_attn_deps "ablate" en_pud --limit 200 --arcs all --model "${vars.model}" --output "${vars.runs}/arcs" --gpu-id=${vars.gpu_id}'
    deps: ["project.yml"]
    outputs: ["${vars.runs}/probe/metrics.json", "${vars.runs}/arcs/ablation.json"]
    no_skip: true

  - name: "ablate"
    help: "Ask which heads GPT-2 needs for subject-verb agreement, and whether they are its syntactic heads"
    script:
      - 'python -m spacy_attn_deps "evaluate" en_pud --model "${vars.causal_model}" --no-random --output "${vars.runs}/causal" --gpu-id=${vars.gpu_id}'
      - 'python -m spacy_attn_deps "ablate" blimp --only subject_verb_agreement --each --model "${vars.causal_model}" --run "${vars.runs}/causal" --relation ${vars.relations} --limit ${vars.pairs_limit} --output "${vars.runs}/ablate" --gpu-id=${vars.gpu_id}'
    deps: ["project.yml"]
    outputs: ["${vars.runs}/ablate/ablation.json"]
    no_skip: true

  - name: "trace"
    help: "Tune vars.model on CoLA, and follow its heads step by step"
    script:
      - 'python -m spacy_attn_deps "finetune" "${vars.cola_train}" --dev "${vars.cola_dev}" --model "${vars.model}" --checkpoints 6 --output "${vars.runs}/cola" --gpu-id=${vars.gpu_id}'
      - 'python -m spacy_attn_deps "trace" "${vars.paper_treebank}" --limit ${vars.trace_sentences} --checkpoints "${vars.runs}/cola" --output "${vars.runs}/trace" --gpu-id=${vars.gpu_id}'
    deps: ["project.yml"]
    outputs: ["${vars.runs}/trace/trace.json"]
    no_skip: true

  - name: "curve"
    help: "Measure attn_parser's learning curve, beside spaCy's parser and random weights"
    script:
      - 'python -m spacy_attn_deps "curve" --treebank en_ewt_dev --test en_pud --sentences 20 100 0 --system all spacy --model "${vars.model}" --output "${vars.runs}/curve" --gpu-id=${vars.gpu_id}'
      - 'python -m spacy_attn_deps "curve" --treebank en_ewt_dev --test en_pud --sentences 20 --system attention hidden random --model "${vars.model}" --output "${vars.runs}/controls" --gpu-id=${vars.gpu_id}'
    deps: ["project.yml"]
    outputs: ["${vars.runs}/curve/curve.json", "${vars.runs}/controls/curve.json"]
    no_skip: true

  - name: "languages"
    help: "Fit attn_parser on 20 sentences of each PUD treebank, and score it on the rest"
    script:
      - 'python -m spacy_attn_deps "curve" --treebank ${vars.multilingual_treebanks} --limit 900 --sentences 20 --model "${vars.language_model}" --output "${vars.runs}/languages" --gpu-id=${vars.gpu_id}'
    deps: ["project.yml"]
    outputs: ["${vars.runs}/languages/curve.json"]
    no_skip: true

  - name: "self-training"
    help: "Measure attn_parser with self-training on EWT dev's other sentences"
    script:
      - 'python -m spacy_attn_deps "curve" --treebank en_ewt_dev --test en_pud --sentences 20 --raw en_ewt_dev --model "${vars.model}" --output "${vars.runs}/self-training" --gpu-id=${vars.gpu_id}'
    deps: ["project.yml"]
    outputs: ["${vars.runs}/self-training/curve.json"]
    no_skip: true

  - name: "transfer"
    help: "As languages, with a start from the shipped multilingual parser"
    script:
      - 'python -m spacy_attn_deps "curve" --treebank ${vars.transfer_treebanks} --limit 900 --sentences 20 --start shipped --model FacebookAI/xlm-roberta-base --output "${vars.runs}/transfer" --gpu-id=${vars.gpu_id}'
    deps: ["project.yml"]
    outputs: ["${vars.runs}/transfer/curve.json"]
    no_skip: true

  - name: "default-heads"
    help: "Choose the shipped heads and ensembles on EWT dev"
    script:
      - 'python -m spacy_attn_deps "heads" --model ${vars.tested_models} --treebank en_ewt_dev --output spacy_attn_deps/data/heads.json --overwrite --gpu-id=${vars.gpu_id}'
    deps: ["project.yml"]
    outputs: ["spacy_attn_deps/data/heads.json"]
    no_skip: true

  - name: "default-parser"
    help: "Train the two shipped English parsers, and the multilingual one"
    script:
      - 'python -m spacy_attn_deps "fit" en_ewt_train --model google-bert/bert-base-uncased --small --output "${vars.runs}/parser-en" --weights spacy_attn_deps/data/parser-en.safetensors --gpu-id=${vars.gpu_id}'
      - 'python -m spacy_attn_deps "fit" en_ewt_train --model google-bert/bert-base-multilingual-cased --small --output "${vars.runs}/parser-mbert" --weights spacy_attn_deps/data/parser-mbert.safetensors --gpu-id=${vars.gpu_id}'
      - 'python -m spacy_attn_deps "fit" ${vars.parser_treebanks} --sentences 2700 --hold-out 10 --model FacebookAI/xlm-roberta-base --small --output "${vars.runs}/parser-xlmr" --weights spacy_attn_deps/data/parser-xlmr.safetensors --gpu-id=${vars.gpu_id}'
    deps: ["project.yml"]
    outputs:
      - "spacy_attn_deps/data/parser-en.safetensors"
      - "spacy_attn_deps/data/parser-mbert.safetensors"
      - "spacy_attn_deps/data/parser-xlmr.safetensors"
    no_skip: true

PYTHON ?= python3
VENV ?= .venv
DATA ?= ../shared/data
BIN := $(VENV)/bin
READY := $(VENV)/.ready

.PHONY: demo test lint bench glance seek test-detectron2

$(READY): pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet -e ".[dev]"
	touch $@

demo: $(READY)
	$(BIN)/zoo demo

test: $(READY)
	ZOO_DATA=$(DATA) $(BIN)/pytest -n 2 --dist worksteal

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(READY)
	$(BIN)/python benchmarks/bench.py $(DATA)

on = --data $(1)=$(DATA)/$(2) --partition $(1)=partitions/$(2).csv

# These two train the shipped weights again, on the training parts only.
glance: $(READY)
	$(BIN)/zoo train glance -o runs/glance --resume \
	  $(call on,freeview,osie) $(call on,freeview,eyecrowd) $(call on,freeview,scene) \
	  $(call on,saliency,albayrak) $(call on,search,interiors) \
	  --set 'freeview.train.repeats={osie: 1.25, eyecrowd: 0.75}'
	$(BIN)/zoo publish runs/glance --slim -o runs/glance-published \
	  $(foreach name,osie eyecrowd scene,--data freeview=$(DATA)/$(name)) \
	  --data saliency=$(DATA)/albayrak --data search=$(DATA)/interiors

seek: $(READY)
	$(BIN)/python recipes/seek/train.py $(DATA) runs/seek
	$(BIN)/zoo publish runs/seek/fitted --slim -o runs/seek-published --data $(DATA)/interiors:named
	$(BIN)/python recipes/seek/measure.py $(DATA) runs/seek-published

CONDA_ENV ?= .venv-detectron2

$(CONDA_ENV)/.ready: pyproject.toml
	micromamba create --yes --quiet --prefix $(abspath $(CONDA_ENV)) --override-channels \
	  -c conda-forge python=3.12 "detectron2=*=cpu*" pip
	$(CONDA_ENV)/bin/python -m pip install --quiet -e . pytest
	touch $@

test-detectron2: $(CONDA_ENV)/.ready
	$(CONDA_ENV)/bin/python -c "import detectron2"
	$(CONDA_ENV)/bin/python -m pytest tests/plugins/test_detectron2.py

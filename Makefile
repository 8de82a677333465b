PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test lint

install: .venv/installed

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --editable '.[dev]'
	touch $@

demo: install
	$(BIN)/kcmc demo

# Two workers with a thread each: the tests' models are too small to gain from more.
test: install
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadgroup

# mypy names a package after its folder, so it reads the checkout through a link named kcmc.
lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	mkdir -p .venv/typed
	ln -sfn ../.. .venv/typed/kcmc
	cd .venv/typed && ../bin/mypy --config-file kcmc/pyproject.toml kcmc

PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PACKAGES := agents configs envs evaluation play training

.PHONY: lint linked

# mypy and import-linter cannot follow an editable install's folder mapping, so link it out.
linked:
	@mkdir -p build/linked/dicefort
	@cd build/linked/dicefort && ln -sfn $(addprefix ../../../,$(wildcard app/*.py) app/cli $(PACKAGES)) .

lint: linked
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy -p dicefort
	PYTHONPATH=build/linked $(BIN)/lint-imports --no-logo

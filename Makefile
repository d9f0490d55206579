PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: install run test lint constraints up up-cpu

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Demur needs Python 3.11 or later: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --constraint constraints.txt --editable '.[embedded,otel,dev]'
	touch $@

run: install
	$(BIN)/demur serve $(ARGS)

# Tests start Demur a hundred times, so it is compiled first. They often wait, so three processes fill two cores.
test: install
	$(BIN)/python -m tests.programs
	$(BIN)/python -m compileall -q app workers
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses=3 --dist=loadfile --no-loadscope-reorder $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Pins what .venv holds. Build labels such as +cpu are dropped, so that the pins fit any platform.
constraints:
	$(BIN)/pip list --format=freeze --exclude-editable --exclude pip | sed 's/+.*//' > constraints.txt

up: .env
	docker compose up --build --detach --wait

up-cpu: .env
	docker compose -f docker-compose.yml -f docker-compose.cpu.yml up --build --detach --wait

.env:
	@umask 077; for name in POSTGRES_PASSWORD REDIS_PASSWORD GRAFANA_PASSWORD VLLM_API_KEY SCORE_KEY REVIEW_KEY; do \
		echo "$$name=$$(od -An -N24 -tx1 /dev/urandom | tr -d ' \n')"; \
	done > $@
	@echo "Wrote new passwords and keys to .env"

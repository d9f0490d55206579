# The gateway and the worker. The checker needs PyTorch too: build it with EXTRAS=[embedded,otel].
FROM python:3.12.11-slim-bookworm AS build
ARG EXTRAS="[otel]"
# PyPI's PyTorch brings 3 GB of CUDA. For a GPU, set this to https://pypi.org/simple.
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
WORKDIR /source
COPY pyproject.toml constraints.txt README.md ./
COPY app app
COPY workers workers
RUN python -m venv /opt/demur
RUN case "${EXTRAS}" in *embedded*) \
    /opt/demur/bin/pip install --no-cache-dir --no-deps --constraint constraints.txt --index-url "${TORCH_INDEX}" torch;; \
    esac
RUN /opt/demur/bin/pip install --no-cache-dir --constraint constraints.txt ".${EXTRAS}"

FROM python:3.12.11-slim-bookworm
RUN useradd --uid 10001 --home-dir /data --create-home demur
COPY --from=build /opt/demur /opt/demur
ENV PATH=/opt/demur/bin:$PATH
USER 10001
WORKDIR /data
EXPOSE 8080
CMD ["demur", "serve", "--host", "0.0.0.0"]

# Without a GPU: `make up-cpu`. The small embedded model stands in for vLLM, for trying things out.
services:
  vllm: !reset null

  gateway:
    build:
      context: .
      args: {EXTRAS: "[embedded]"}
    stop_grace_period: 610s
    environment:
      DEMUR_CONFIG: /etc/demur/cpu.toml
      DEMUR_SURROGATES__OPEN__MODEL: !reset null
    volumes:
      - embedded:/data
    depends_on:
      vllm: !reset null
    healthcheck:
      start_period: 30m # the first start downloads the model

  worker:
    environment:
      DEMUR_CONFIG: /etc/demur/cpu.toml

volumes:
  embedded:

# Without a GPU: `make up-cpu`. For trying things out, the gateway runs a small model and the checker itself.
services:
  vllm: !reset null
  checker: !reset null

  gateway:
    build:
      context: .
      args: {EXTRAS: "[embedded,otel]"}
    stop_grace_period: 610s
    environment:
      DEMUR_CONFIG: /etc/demur/cpu.toml
      DEMUR_SURROGATES__OPEN__MODEL: !reset null
    volumes:
      - embedded:/data
    depends_on:
      vllm: !reset null
      checker: !reset null
    healthcheck:
      start_period: 30m # the first start downloads the model

  worker:
    environment:
      DEMUR_CONFIG: /etc/demur/cpu.toml

volumes:
  embedded:

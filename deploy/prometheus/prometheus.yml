global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

# Looked up by name, so that every replica is found, and a deployment without vLLM has no such target.
scrape_configs:
  - job_name: demur-gateway
    dns_sd_configs: [{names: [gateway], type: A, port: 8080}]
  - job_name: demur-worker
    dns_sd_configs: [{names: [worker], type: A, port: 9464}]
  - job_name: vllm
    dns_sd_configs: [{names: [vllm], type: A, port: 8000}]
  - job_name: checker
    dns_sd_configs: [{names: [checker], type: A, port: 8001}]

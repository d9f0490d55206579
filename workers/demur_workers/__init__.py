"""What runs beside the gateway: delivery of events, the monitor, and the vLLM surrogate."""

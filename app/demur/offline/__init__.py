"""Files, collecting, evaluation and the report. The gateway never imports this package."""

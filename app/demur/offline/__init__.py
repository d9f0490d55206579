"""Files, collecting, metrics, the screen, fitting and the report. The gateway never imports this package."""

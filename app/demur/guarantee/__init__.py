"""The promise about errors: how it is earned from audits, watched, reported, and granted to a decision."""
